/* The order of maintenance. */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "stream/capture/sealing.h"
#include "stream/capture/writer.h"
#include "stream/catalog/sql.h"
#include "stream/maintenance/maintain.h"
#include "stream/maintenance/round.h"

List *
tiered_layers(const Round *round)
{
	List	 *layers = list_make1_int(CELL_LAYER);
	ListCell *cell;

	foreach (cell, round->monitors)
		layers = lappend_int(layers, ((Monitor *) lfirst(cell))->layer);
	return layers;
}

static Round
begin_round(Stream *stream)
{
	writers_flush_stream(stream);
	return (Round){
		.stream = stream, .monitors = stream_monitors(stream), .now = GetCurrentTimestamp()};
}

static void
end_round(Round *round)
{
	tiers_build(round);
	stream_save_state(round->stream);
	if (round->skipped > 0)
		CATALOG_SQL("UPDATE @._sqm_streams SET skipped = skipped + $2 WHERE id = $1",
					SQL_INT8(round->stream->id), SQL_INT8(round->skipped));
}

/* Returns the source rows that a rebuild skipped. */
static int64
settle(Round *round, const char *activity)
{
	DirtySet dirty = read_dirty(round->stream, ALL_WINDOWS, &(Selection){0});
	int64	 skipped;

	marks_clear(round->stream);
	drain_pending(round, &dirty);
	if (dirty_is_empty(&dirty))
		return 0;
	skipped = rebuild_dirty(round, &dirty, activity);
	drain_pending(round, &(DirtySet){0});
	return skipped;
}

void
settle_stream(Stream *stream)
{
	Round round = begin_round(stream);

	settle(&round, "rebuild");
	end_round(&round);
}

void
rebuild_stream(Stream *stream, const char *activity)
{
	Round round = begin_round(stream);
	int64 skipped;

	marks_append(stream->id, ALL_WINDOWS, NULL, 0);
	skipped = settle(&round, activity);

	/* Having seen every row, it knows the count afresh. */
	if (stream_unsealed_from(stream) == BEFORE_ALL_WINDOWS)
	{
		CATALOG_SQL("UPDATE @._sqm_streams SET skipped = 0 WHERE id = $1", SQL_INT8(stream->id));
		round.skipped = skipped;
	}
	end_round(&round);
}

void
seal_stream(Stream *stream, int64 window)
{
	Round round = begin_round(stream);

	settle(&round, "rebuild");
	seal_before(&round, window);
	end_round(&round);
}

typedef struct BorderBackfill
{
	Writer	*writer;
	Monitor *monitor;
	int64	 first_window;
} BorderBackfill;

static bool
add_to_border(void *context, const Reading *reading)
{
	BorderBackfill *backfill = context;

	if (reading->window >= backfill->first_window)
		writer_add_to_border(backfill->writer, reading, backfill->monitor);
	return true;
}

static void
backfill_border(const Stream *stream, Monitor *monitor)
{
	BorderBackfill backfill = {writer_open(stream->id), monitor, stream_unsealed_from(stream)};
	Period		   unsealed = stream_period(stream, windows_from(backfill.first_window));
	CellSpan corners = selection_span(&(Selection){.region = monitor_region(monitor, stream)});
	CellId	 cells[] = {corners.first, corners.last};

	source_scan(&(SourceScan){.stream = stream,
							  .periods = &unsealed,
							  .period_count = 1,
							  .cells = cells,
							  .cell_count = lengthof(cells),
							  .cells_are_corners = true,
							  .activity = "monitor backfill",
							  .visit = add_to_border,
							  .context = &backfill});
	writer_flush(backfill.writer);
}

void
backfill_monitor(Stream *stream, Monitor *monitor)
{
	Round round = begin_round(stream);

	round.monitors = list_make1(monitor);
	refold(&round, monitor, ALL_WINDOWS);
	if (OidIsValid(stream->source) && monitor->geometry != 0)
	{
		backfill_border(stream, monitor);
		drain_pending(&round, &(DirtySet){0});
	}
	round.monitors = stream_monitors(stream);
	end_round(&round);
}

bool
stream_needs_maintenance(const Stream *stream)
{
	TimestampTz now = GetCurrentTimestamp();

	return stream_has_backlog(stream) || ageing_is_due(stream, now) || tiers_are_due(stream, now);
}

void
maintain_stream(const Stream *stream)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "sqm maintenance", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	TimestampTz	  now = GetCurrentTimestamp();

	/* Changes begun before now must be in the snapshot. One still open puts sealing off. */
	bool  may_seal = seal_is_due(stream, now) && changes_have_finished(stream);
	Round round = begin_round(stream_lock(stream, STREAM_MAINTAIN_LOCK));

	round.now = now;
	settle(&round, "rebuild");
	age_stream(&round, may_seal);
	end_round(&round);
	CATALOG_SQL("UPDATE @._sqm_streams SET maintained_at = clock_timestamp() WHERE id = $1",
				SQL_INT8(stream->id));
	PopActiveSnapshot();
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
}
