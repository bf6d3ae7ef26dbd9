/* Sizing the steps of long work, from a sample of the source and from the planner's costs. */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/relation.h"
#include "storage/bufmgr.h"
#include "utils/guc.h"
#include "utils/rel.h"

#include "core/sketch/sketch.h"
#include "stream/source/hypertable_chunks.h"
#include "stream/source/scan.h"
#include "stream/source/survey.h"

/* All steps together may cost as much as this many scans of the whole source. */
#define MAX_SCANS 8

/* A sample is of whole pages, whose rows are mostly of one time. This makes some fifty. */
#define SAMPLED_ROWS_PER_STEP 5000

/* The most that a tuple of a compressed chunk holds. */
#define ROWS_PER_BATCH 1000

int step_rows = 1000000;

void
survey_define_settings(void)
{
	DefineCustomIntVariable(
		"sqm.step_rows", "Sets about how many rows one transaction of long maintenance takes.",
		NULL, &step_rows, 1000000, 1, PG_INT32_MAX, PGC_USERSET, 0, NULL, NULL, NULL);
}

static SourceScan
estimate(const Stream *stream, WindowRange windows)
{
	Period	   period = stream_period(stream, windows);
	SourceScan scan = {.stream = stream, .periods = &period, .period_count = 1, .only_plans = true};

	source_scan(&scan);
	scan.periods = NULL;
	return scan;
}

int64
source_step_rows(const Stream *stream, WindowRange step)
{
	SourceScan all = estimate(stream, ALL_WINDOWS);
	double	   share = Min(1, estimate(stream, step).cost / Max(all.cost, 1));

	return Max(step_rows, (int64) (all.expected_rows * share / MAX_SCANS));
}

static double
most_tuples(Oid table)
{
	Relation relation = OidIsValid(table) ? try_relation_open(table, AccessShareLock) : NULL;
	double	 pages = 0;

	if (relation == NULL)
		return 0;
	if (relation->rd_rel->relkind == RELKIND_RELATION)
		pages = RelationGetNumberOfBlocks(relation);
	relation_close(relation, NoLock);
	return pages * MaxHeapTuplesPerPage;
}

static double
most_rows(const Stream *stream, const DirtySet *dirty)
{
	double rows = 0;

	foreach_ptr (const SourceRelation, table,
				 has_compressed_chunks(stream->source) ? hypertable_relations(stream)
													   : source_relations(stream))
		if (table->coverage != COVERAGE_LEFT && dirty_touches(dirty, table->windows))
			rows += most_tuples(table->relation) + ROWS_PER_BATCH * most_tuples(table->compressed);
	return rows;
}

typedef struct Sample
{
	const DirtySet *dirty;
	Sketch		   *windows;
} Sample;

static bool
note_window(void *context, const Reading *reading)
{
	const Sample *sample = context;

	if (dirty_has(sample->dirty, reading->window, reading->cell))
		sketch_add(sample->windows, (double) reading->window);
	return true;
}

static int64
leaf_at(const Stream *stream, Sketch *windows, double phi)
{
	return stream_leaf(stream, (int64) sketch_quantile(windows, phi)).first;
}

Survey
source_survey(const Stream *stream, const DirtySet *dirty)
{
	DirtySet   ranges = {.ranges = dirty->ranges, .range_count = dirty->range_count};
	Sample	   sample = {&ranges, sketch_create(SKETCH_MIN_EPSILON)};
	SourceScan scan = {.stream = stream,
					   .sampled_share = Min(1, (double) SAMPLED_ROWS_PER_STEP / step_rows),
					   .visit = note_window,
					   .context = &sample};
	Survey	   survey = {0};
	double	   share;

	if (ranges.range_count == 0 || most_rows(stream, &ranges) <= step_rows)
		return survey;
	source_scan_dirty_keys(&scan, &ranges);
	source_scan(&scan);
	survey.rows = (int64) ((double) sketch_count(sample.windows) / scan.sampled_share);
	if (survey.rows <= step_rows)
		return survey;

	share = (double) step_rows / (double) survey.rows;
	share = (double) source_step_rows(
				stream, (WindowRange){leaf_at(stream, sample.windows, 0.5 - share / 2),
									  leaf_at(stream, sample.windows, 0.5 + share / 2) + 1}) /
			(double) survey.rows;
	share = Max(share, 10 * SKETCH_MIN_EPSILON);

	survey.cuts = HOST_ARRAY(int64, (size_t) ceil(1 / share));
	for (int steps = (int) ceil(1 / share), i = 1; i < steps; i++)
	{
		int64 cut = leaf_at(stream, sample.windows, (double) i / steps);

		if (survey.cut_count == 0 || cut > survey.cuts[survey.cut_count - 1])
			survey.cuts[survey.cut_count++] = cut;
	}
	return survey;
}
