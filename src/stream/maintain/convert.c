/*
 * Moving history from a former shape into the present one, a run of leaves at a time.
 *
 * A leaf with detail moves as it is. If columns were added, each of its readings is first looked
 * for in the source, and has them as NULL only where its row is gone. A leaf without detail moves
 * if the source has just what it holds, by the check that sealing makes. Any other stays, whole.
 *
 * The stream takes late rows all the while, and those are in the source too. So they are on record
 * (arrivals_store()), and every scan here leaves them out. A step reads both stores and the source
 * under one snapshot, and adds to one store what it erases from the other.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "core/grid/regrid.h"
#include "core/storage/fingerprints.h"
#include "core/storage/ledger.h"
#include "stream/maintain/steps.h"
#include "stream/source/projector.h"

typedef struct Conversion Conversion;
typedef void (*Taker)(Conversion *conversion, const Reading *reading);

struct Conversion
{
	Maintenance		  *work;
	const Stream	  *stream;
	const FormerShape *shape;
	uint32			   measures; /* those that both shapes have */
	bits8			   dimensions;
	Writer			  *writer;
	Projector		  *projector;
	TagBuffer		   tags;

	DirtySet	 kept;	/* the former leaves that stay */
	int64		 count; /* of the readings with detail */
	Ledger		 ledger;
	Fingerprints arrivals;
	Fingerprints held;
	uint64		 pass; /* one of several, if "held" would not fit in memory */
	uint64		 passes;

	/* Of the read or scan that is running. */
	const ColumnMap *columns;
	WindowRange		 leaves;
	Taker			 take;
};

static uint64
fingerprint(const Stream *stream, const Reading *reading, uint32 measures, bits8 dimensions)
{
	SourcePoint position = reading_position(reading);
	uint64		hash = random_mix(random_mix((uint64) reading->time) + bits_of(position.x + 0.0));

	hash = random_mix(random_mix(hash + bits_of(position.y + 0.0)) + (reading->present & measures));
	for (int m = 0; m < stream->arity.measures; m++)
		if ((reading->present & measures) >> m & 1)
			hash = random_mix(hash + checksum_of_value(reading->values[m]).sum);
	for (int d = 0; d < stream->arity.dimensions; d++)
		if ((dimensions >> d & 1) && reading->labels[d].text != NULL)
			hash = hash_bytes_extended((const uint8 *) reading->labels[d].text,
									   (int) reading->labels[d].length, hash + d);
	return hash;
}

/* It has its position as detail keeps it, and as yet no cell. */
static void
unpack_reading(const Conversion *conversion, const Readings *readings, size_t i, Reading *reading)
{
	const ColumnMap *columns = conversion->columns;

	reading->time = readings->times[i];
	reading->x = readings->xs[i];
	reading->y = readings->ys[i];
	reading->source = (SourcePoint){reading->x, reading->y, readings->srid};
	reading->present = 0;
	for (int m = 0; m < conversion->stream->arity.measures; m++)
	{
		int	 own = columns != NULL ? columns->measures[m] : m;
		bool is_null = own == NO_SUCH_COLUMN || (readings->nulls[own] && readings->nulls[own][i]);

		reading->values[m] = is_null ? 0 : readings->measures[own][i];
		reading->present |= (uint32) !is_null << m;
	}
	for (int d = 0; d < conversion->stream->arity.dimensions; d++)
	{
		int own = columns != NULL ? columns->dimensions[d] : d;

		reading->labels[d] = own == NO_SUCH_COLUMN ? NO_LABEL
												   : dictionary_label(&readings->dictionaries[own],
																	  readings->codes[own][i]);
	}
}

static bool
take_run(void *context, const CellRun *run)
{
	Conversion *conversion = context;
	Readings   *readings =
		readings_create(run->chunk->srid, run->chunk->measure_count, run->chunk->dimension_count);
	Reading reading;

	chunk_decode(readings, run->chunk);
	for (size_t i = run->first; i < run->first + run->count; i++)
	{
		unpack_reading(conversion, readings, i, &reading);
		conversion->take(conversion, &reading);
	}
	readings_free(readings);
	return true;
}

static void
read_detail(Conversion *conversion, WindowRange leaves, Taker take)
{
	conversion->columns = &conversion->shape->columns;
	conversion->take = take;
	detail_read(&(DetailRead){.stream = &conversion->shape->stream,
							  .dirty = &conversion->kept,
							  .joins_covered = true,
							  .visit = take_run,
							  .context = conversion},
				leaves);
}

static uint64
whole_fingerprint(const Conversion *conversion, const Reading *reading)
{
	return fingerprint(conversion->stream, reading, PG_UINT32_MAX, ALL_DIMENSIONS);
}

static void
note_arrival(Conversion *conversion, const Reading *reading)
{
	fingerprints_add(&conversion->arrivals, whole_fingerprint(conversion, reading));
}

static void
read_arrivals(Conversion *conversion, WindowRange leaves)
{
	Stream arrivals = arrivals_store(conversion->shape);

	conversion->columns = NULL;
	conversion->take = note_arrival;
	pending_read(&arrivals, leaves_in_shape(&conversion->shape->stream, leaves, &arrivals),
				 descend_into_pending,
				 &(Descent){.stream = &arrivals,
							.joins_covered = true,
							.visit_run = take_run,
							.context = conversion});
}

static bool
take_row(void *context, const Reading *reading)
{
	Conversion *conversion = context;
	int64		window = stream_window_at(&conversion->shape->stream, reading->time);

	if (range_holds(conversion->leaves, window) && !dirty_has(&conversion->kept, window, 0) &&
		!(conversion->arrivals.count > 0 &&
		  fingerprints_take(&conversion->arrivals, whole_fingerprint(conversion, reading), 0)))
		conversion->take(conversion, reading);
	return true;
}

static void
scan_source(Conversion *conversion, WindowRange leaves, Taker take)
{
	Period period = stream_period(&conversion->shape->stream, leaves);

	conversion->leaves = leaves;
	conversion->take = take;
	fingerprints_rewind(&conversion->arrivals);
	source_scan(&(SourceScan){.stream = conversion->stream,
							  .periods = &period,
							  .period_count = 1,
							  .activity = TASK_RESHAPE,
							  .visit = take_row,
							  .context = conversion});
}

/* A sealed window keeps no reading that has no value. */
static void
write_row(Conversion *conversion, const Reading *reading)
{
	if (reading->present != 0)
		writer_add(conversion->writer, reading);
	conversion->work->rows_read++;
}

static void
write_detail(Conversion *conversion, const Reading *stored)
{
	Reading reading = *stored;

	if ((reading.source.srid != 0 &&
		 !projector_transform(conversion->projector, reading.source.srid, conversion->stream->srid,
							  &reading.x, &reading.y)) ||
		!reading_locate(&reading, conversion->stream))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("a reading of stream \"%s\" can no longer be transformed from SRID %d",
					   conversion->stream->name, reading.source.srid));
	write_row(conversion, &reading);
}

/* False if the reading is for another pass. */
static bool
find_in_pass(const Conversion *conversion, const Reading *reading, uint64 *found)
{
	*found = fingerprint(conversion->stream, reading, conversion->measures, conversion->dimensions);
	return *found % conversion->passes == conversion->pass;
}

static void
note_held(Conversion *conversion, const Reading *reading)
{
	uint64 held;

	if (find_in_pass(conversion, reading, &held))
		fingerprints_add(&conversion->held, held);
}

/* A row with only added measures may never have been held. */
static void
write_row_if_held(Conversion *conversion, const Reading *reading)
{
	uint64 held;

	if (find_in_pass(conversion, reading, &held) &&
		(fingerprints_take(&conversion->held, held, 0) ||
		 (reading->present & conversion->measures) == 0))
		write_row(conversion, reading);
}

static void
write_detail_if_left(Conversion *conversion, const Reading *reading)
{
	uint64 held;

	if (find_in_pass(conversion, reading, &held) && fingerprints_take(&conversion->held, held, 0))
		write_detail(conversion, reading);
}

static void
join_detail_with_source(Conversion *conversion, WindowRange leaves)
{
	conversion->passes = 1 + (uint64) conversion->count * 16 / Max(batch_memory_limit(), 1 << 20);
	for (conversion->pass = 0; conversion->pass < conversion->passes; conversion->pass++)
	{
		read_detail(conversion, leaves, note_held);
		fingerprints_rewind(&conversion->held);
		scan_source(conversion, leaves, write_row_if_held);
		read_detail(conversion, leaves, write_detail_if_left);
		fingerprints_free(&conversion->held);
	}
}

static void
keep_leaf(Conversion *conversion, WindowRange leaf)
{
	DirtySet *kept = &conversion->kept;

	if (kept->range_count == 0 || kept->ranges[kept->range_count - 1].first != leaf.first)
		dirty_add_range(kept, leaf);
}

/* A leaf that has sketches beside its detail has rollups of both, which cannot be told apart. */
static void
keep_leaf_of_entry(void *conversion, WindowRange leaf, const PackEntry *entry)
{
	keep_leaf(conversion, leaf);
}

static bool
keep_leaf_if_off_grid(void *context, const CellRun *run)
{
	Conversion	 *conversion = context;
	const Stream *former = &conversion->shape->stream;

	conversion->count += (int64) run->count;
	if (!regrid_fits(run->cell, former->cell_size, conversion->stream->cell_size))
		keep_leaf(conversion, stream_leaf(former, run->window));
	return true;
}

static void
convert_detail(Conversion *conversion, WindowRange leaves)
{
	const Stream *stream = conversion->stream;
	bool has_added_columns = pg_popcount32(conversion->measures) < stream->arity.measures ||
							 pg_popcount32(conversion->dimensions) < stream->arity.dimensions;

	former_read(conversion->shape,
				(Descent){.visit_entry = keep_leaf_of_entry,
						  .visit_run = keep_leaf_if_off_grid,
						  .context = conversion},
				leaves);
	dirty_finish(&conversion->kept);
	if (has_added_columns && OidIsValid(stream->source))
		join_detail_with_source(conversion, leaves);
	else
		read_detail(conversion, leaves, write_detail);
}

/* The ledger has the former cells and leaves, and the present tags less the added columns. */
static Label
shared_tags(Conversion *conversion, int measure, const Label *labels)
{
	return tags_encode(conversion->stream->arity, measure, labels, conversion->dimensions,
					   &conversion->tags);
}

static void
add_to_ledger(void *context, WindowRange leaf, const PackEntry *entry)
{
	Conversion *conversion = context;
	PackEntry	shared = *entry;
	Tags		tags;

	if (!tags_from_former(conversion->shape, entry->label, &tags))
		return;
	shared.label = shared_tags(conversion, tags.measure, tags.labels);
	ledger_add_sketch(&conversion->ledger, leaf, &shared);
}

static void
take_from_ledger(Conversion *conversion, const Reading *reading)
{
	const Stream *former = &conversion->shape->stream;
	WindowRange	  leaf = stream_leaf(former, stream_window_at(former, reading->time));
	CellId		  cell;

	if (!cell_of_point(reading->x, reading->y, former->cell_size, &cell))
		return;
	for (int m = 0; m < conversion->stream->arity.measures; m++)
		if ((reading->present & conversion->measures) >> m & 1)
			ledger_take_reading(&conversion->ledger, leaf, cell,
								shared_tags(conversion, m, reading->labels), reading->values[m]);
}

static void
convert_sketches(Conversion *conversion, WindowRange leaves)
{
	Ledger *ledger = &conversion->ledger;

	*ledger = ledger_create(batch_memory_limit());
	leaves_read(&(BlockRead){.visit = add_to_ledger, .context = conversion},
				&conversion->shape->stream, CELL_LAYER, leaves);
	ledger_end_sketches(ledger);
	scan_source(conversion, leaves, take_from_ledger);

	for (size_t i = 0; i < ledger->count; i++)
		if (ledger_run_differs(&ledger->runs[i]))
			dirty_add_range(&conversion->kept, ledger->runs[i].used);
	dirty_finish(&conversion->kept);
	scan_source(conversion, leaves, write_row);
}

/* All of the leaves but the kept ranges, which lie within them. */
static DirtySet
leaves_moved(WindowRange leaves, const DirtySet *kept)
{
	DirtySet moved = {0};

	for (size_t i = 0; i < kept->range_count; i++)
	{
		dirty_add_range(&moved, (WindowRange){leaves.first, kept->ranges[i].first});
		leaves.first = kept->ranges[i].end;
	}
	dirty_add_range(&moved, leaves);
	return moved;
}

static void
convert_leaves(Maintenance *work, Maintenance *former, WindowRange leaves)
{
	const FormerShape *shape = former->shape;
	Conversion		   conversion = {.work = work,
									 .stream = work->stream,
									 .shape = shape,
									 .measures = shared_measures(shape),
									 .dimensions = shared_dimensions(shape),
									 .writer = writer_open(work->stream->id),
									 .projector = projector_create(work->stream->owner)};
	WindowRange sketched = range_intersection(leaves, windows_before(shape->stream.detail_from));
	WindowRange detailed = range_intersection(leaves, windows_from(shape->stream.detail_from));
	DirtySet	moved;

	cached_stream_choose_form(writer_cache(conversion.writer), true);
	read_arrivals(&conversion, leaves);

	/* If the source was distributed meanwhile, its rows are out of reach. */
	if (!range_is_empty(sketched) && OidIsValid(work->stream->source) &&
		!stream_is_distributed(work->stream))
		convert_sketches(&conversion, sketched);
	else
		dirty_add_range(&conversion.kept, sketched);
	if (!range_is_empty(detailed))
		convert_detail(&conversion, detailed);

	moved = leaves_moved(leaves, &conversion.kept);
	erase_dirty(former, &moved);
	writer_flush(conversion.writer);
}

static void
finish_conversion(Maintenance *former)
{
	FormerShape *shape = former->shape;
	Stream		 arrivals = arrivals_store(shape);
	WindowRange	 gone;

	shape->end = end_of_readings(former->stream, former_windows(shape));
	gone = windows_from(shape->end);
	erase_dirty(former, &(DirtySet){.ranges = &gone, .range_count = !range_is_empty(gone)});
	expire_detail(former, AFTER_ALL_WINDOWS);
	store_delete(&arrivals);
	shape->converted_before = AFTER_ALL_WINDOWS;
}

static void
convert_step(Maintenance *work, Maintenance *former)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "sqm conversion", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	FormerShape	 *shape = former->shape;
	WindowRange	  leaves = unconverted_windows(shape);

	former->pace = PACE_STEP;
	leaves.end = step_limit(former, leaves, work->stream);
	if (!range_is_empty(leaves))
		convert_leaves(work, former, leaves);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);

	work->is_converting = true;
	drain_pending(work, &(DirtySet){0});
	work->is_converting = false;

	if (leaves.end < shape->end)
		shape->converted_before = leaves.end;
	else
		finish_conversion(former);
}

void
convert_history(Maintenance *work)
{
	foreach_ptr (Maintenance, former, dirty_is_empty(&work->put_off) ? work->formers : NIL)
		while (former->shape->converted_before != AFTER_ALL_WINDOWS)
		{
			convert_step(work, former);
			if (work->pace == PACE_STEP)
				return;
		}
}

void
note_arrivals(const Maintenance *work, const PendingRow *row)
{
	if (work->is_converting || !OidIsValid(work->stream->source))
		return;
	foreach_ptr (const Maintenance, former, work->formers)
		if (range_holds(
				leaves_in_shape(former->stream, unconverted_windows(former->shape), work->stream),
				row->window))
		{
			Stream arrivals = arrivals_store(former->shape);

			pending_append(&arrivals, row);
		}
}
