/*
 * Taking what meets some criteria into a sketch for each group. For a run of detail, each test
 * strikes readings from one array, the cheapest first, so few are left for that of a position.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "core/sketch/slice.h"
#include "core/sketch/summary.h"
#include "stream/read/collector.h"
#include "stream/read/labelling.h"

#define MAX_GROUPS 2000000
#define MAX_MEGABYTES 1024
#define RESULTS_PER_CHECK 1024
#define READINGS_PER_TEST 32

/* It holds while the collector keeps its aim. */
typedef struct KnownResult
{
	MapEntry *result;
	uint64	  aim;
} KnownResult;

struct Collector
{
	const Stream   *stream;
	const Criteria *criteria;
	bool			counts_nulls;
	KeyRange		keys;
	Labelling	   *labelling;
	SketchMap	   *results;
	Spill		   *spill;
	MapKey			key;
	uint64			aim;
	TagBuffer		tags;
	Origins			origins;

	KnownResult *known; /* by the number of a group */
	size_t		 known_capacity;
};

Collector *
collector_create(const Stream *stream, const Criteria *criteria, bool counts_nulls,
				 SketchMap *results)
{
	Collector *collector = palloc(sizeof(Collector));

	*collector = (Collector){.stream = stream,
							 .criteria = criteria,
							 .counts_nulls = counts_nulls,
							 .keys = ALL_KEYS,
							 .labelling = labelling_create(stream, criteria),
							 .results = results,
							 .aim = 1};
	if (criteria->has_above)
		collector->keys.least = key_through(criteria->above) + 1;
	if (criteria->has_below)
		collector->keys.greatest = key_below(criteria->below);
	return collector;
}

void
collector_set_spill(Collector *collector, Spill *spill)
{
	collector->spill = spill;
}

void
collector_aim(Collector *collector, int64 window, Layer layer, CellId cell)
{
	MapKey *key = &collector->key;

	collector->aim += key->window != window || key->layer != layer || key->cell != cell;
	key->window = window;
	key->layer = layer;
	key->cell = cell;
}

Origins
collector_origins(const Collector *collector)
{
	return collector->origins;
}

static void
check_room(const Collector *collector)
{
	if ((collector->spill == NULL && map_size(collector->results) > MAX_GROUPS) ||
		MemoryContextMemAllocated(CurrentMemoryContext, false) >> 20 >= MAX_MEGABYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("one step of a question can have at most %d groups, in %d MB", MAX_GROUPS,
					   MAX_MEGABYTES),
				errhint("Group by less, or ask about a smaller region or a shorter period."));
}

/* A new aim voids the known results. */
static inline void
make_room(Collector *collector)
{
	if (collector->spill != NULL && spill_if_full(collector->spill, collector->results))
		collector->aim++;
}

static MapEntry *
result_of_labels(Collector *collector, const Label *labels)
{
	size_t	  before;
	MapEntry *result;

	make_room(collector);
	before = map_size(collector->results);
	collector->key.label = tags_encode(collector->stream->arity, 0, labels,
									   collector->criteria->group_by, &collector->tags);
	result = collector->spill != NULL
				 ? spill_entry(collector->spill, collector->results, &collector->key)
				 : map_sketched_entry(collector->results, &collector->key);
	if (map_size(collector->results) > before &&
		before % RESULTS_PER_CHECK == RESULTS_PER_CHECK - 1)
		check_room(collector);
	return result;
}

static bool
entry_matches(const Collector *collector, const PackEntry *entry, Tags *tags)
{
	tags_decode(collector->stream->arity, entry->label, tags);
	return tags->measure == collector->criteria->measure &&
		   labels_match(collector->labelling, tags->labels);
}

static int64
entry_count(const PackEntry *entry)
{
	return sketch_encoded_count(entry->sketch, entry->sketch_length, &(SketchLoss){0});
}

/* No group is made for a sketch that has nothing in the range. */
static void
collect_slice(Collector *collector, const PackEntry *entry, const Tags *tags, bool is_doubtful)
{
	Sketch *whole = sketch_decode(entry->sketch, entry->sketch_length);
	Sketch *slice = sketch_create(collector->stream->epsilon);

	sketch_merge_slice(slice, whole, collector->keys, is_doubtful);
	if (sketch_count(slice) > 0 || sketch_loss(slice).missing > 0)
		sketch_merge(result_of_labels(collector, tags->labels)->sketch, slice);
	sketch_free(slice);
	sketch_free(whole);
}

void
collect_entry(Collector *collector, const PackEntry *entry, bool is_doubtful)
{
	Tags tags;

	if ((entry->counts_nulls && !collector->counts_nulls) ||
		!entry_matches(collector, entry, &tags))
		return;
	is_doubtful |= criteria_ranged(collector->criteria) != 0;
	if (collector->counts_nulls)
		collector->origins.summaries += entry_count(entry);
	if (entry->counts_nulls)
		result_of_labels(collector, tags.labels)->count += entry_count(entry);
	else if (criteria_have_threshold(collector->criteria))
		collect_slice(collector, entry, &tags, is_doubtful);
	else
		(is_doubtful ? sketch_merge_encoded_doubtful : sketch_merge_encoded)(
			result_of_labels(collector, tags.labels)->sketch, entry->sketch, entry->sketch_length);
}

void
collect_border_entry(Collector *collector, const PackEntry *entry, Area *area, Places *places,
					 bool is_doubtful)
{
	SourcePoint position;

	if (!entry_matches(collector, entry, &(Tags){0}))
		return;
	if (!place_of_entry(places, entry, &position))
		collect_entry(collector, entry, true);
	else if (area_holds(area, entry->cell, &position))
		collect_entry(collector, entry, is_doubtful);
}

int64
count_in_entry(Collector *collector, const PackEntry *entry)
{
	return !entry->counts_nulls && entry_matches(collector, entry, &(Tags){0}) ? entry_count(entry)
																			   : 0;
}

bool
counts_reading(Collector *collector, const Reading *reading)
{
	return reading_has(reading, collector->criteria->measure) &&
		   labels_match(collector->labelling, reading->labels);
}

static inline bool
is_in_range(KeyRange range, double value)
{
	Key key = key_from_value(value);

	return (key >= range.least) & (key <= range.greatest);
}

static bool
is_in_all_ranges(const Criteria *criteria, const Reading *reading)
{
	for (uint32 left = criteria_ranged(criteria); left != 0; left &= left - 1)
	{
		int measure = pg_rightmost_one_pos32(left);

		if (!reading_has(reading, measure) ||
			!is_in_range(criteria->refinement->ranges[measure], reading->values[measure]))
			return false;
	}
	return true;
}

static inline bool
keeps_nulls(const Collector *collector)
{
	return collector->counts_nulls && !criteria_have_threshold(collector->criteria);
}

void
collect_reading(Collector *collector, const Reading *reading)
{
	int		  measure = collector->criteria->measure;
	bool	  has_value = reading_has(reading, measure);
	MapEntry *result;

	if (!(has_value ? is_in_range(collector->keys, reading->values[measure])
					: keeps_nulls(collector)) ||
		!is_in_all_ranges(collector->criteria, reading) ||
		!labels_match(collector->labelling, reading->labels))
		return;
	result = result_of_labels(collector, reading->labels);
	collector->origins.source++;
	if (has_value)
		sketch_add(result->sketch, reading->values[measure]);
	else
		result->count++;
}

static void
strike_other_times(const CellRun *run, const Times *times, uint8 *relations)
{
	int64  instants[CHUNK_MAX_READINGS];
	Period only = times->periods[0];

	chunk_times(run->chunk, run->first, run->count, instants);
	if (times->count == 1)
		for (size_t i = 0; i < run->count; i++)
			relations[i] &= (uint8) - ((instants[i] >= only.start) & (instants[i] < only.end));
	else
		for (size_t i = 0; i < run->count; i++)
			relations[i] = times_hold(times, instants[i]) ? relations[i] : CELL_OUTSIDE;
}

static void
strike_other_values(const Criteria *criteria, const CellRun *run, uint8 *relations)
{
	double values[CHUNK_MAX_READINGS];
	bool   nulls[CHUNK_MAX_READINGS];

	for (uint32 left = criteria->refinement->ranged; left != 0; left &= left - 1)
	{
		int		 measure = pg_rightmost_one_pos32(left);
		KeyRange range = criteria->refinement->ranges[measure];
		bool	 has_nulls =
			chunk_measure(run->chunk, measure, run->first, run->count, values, nulls) > 0;

		for (size_t i = 0; i < run->count; i++)
			relations[i] &= (uint8) - (!(has_nulls && nulls[i]) && is_in_range(range, values[i]));
	}
}

static CellRelation
relate_reading(const CellRun *run, Area *area, size_t i)
{
	SourcePoint point = {.srid = run->chunk->srid};

	chunk_position(run->chunk, run->first + i, &point.x, &point.y);
	return area->methods->holds(area, run->cell, &point) ? CELL_COVERED : CELL_OUTSIDE;
}

/* Readings of one place, such as a fixed station's, share one test. */
static void
test_places(const CellRun *run, Area *area, uint8 *relations)
{
	uint32 places[CHUNK_MAX_READINGS];
	uint8  known[CHUNK_MAX_READINGS];

	chunk_places(run->chunk, run->first, run->count, places);
	memset(known, CELL_BORDER, run->chunk->place_count);
	for (size_t i = 0; i < run->count; i++)
		if (relations[i] == CELL_BORDER)
		{
			if (known[places[i]] == CELL_BORDER)
				known[places[i]] = relate_reading(run, area, i);
			relations[i] = known[places[i]];
		}
}

/* Settle the readings that are still at CELL_BORDER. */
static void
test_positions(const CellRun *run, Area *area, uint8 *relations)
{
	uint8 *at = memchr(relations, CELL_BORDER, run->count);

	if (at != NULL && run->chunk->place_count > 0)
		test_places(run, area, relations);
	else
		for (; at != NULL; at = memchr(at, CELL_BORDER, relations + run->count - at))
			*at = relate_reading(run, area, at - relations);
}

static MapEntry *
find_result(Collector *collector, size_t group, const RunNumbers numbers, size_t i)
{
	Label labels[MAX_DIMENSIONS];

	if (group >= collector->known_capacity)
	{
		KnownResult *known = host_alloc_beside(collector, 2 * (group + 1) * sizeof(KnownResult));

		host_free(collector->known);
		collector->known_capacity = 2 * (group + 1);
		collector->known = memset(known, 0, collector->known_capacity * sizeof(KnownResult));
	}
	labels_of_numbers(collector->labelling, numbers, i, labels);
	collector->known[group] = (KnownResult){result_of_labels(collector, labels), collector->aim};
	return collector->known[group].result;
}

static inline MapEntry *
result_of_group(Collector *collector, size_t group, const RunNumbers numbers, size_t i)
{
	if (likely(group < collector->known_capacity && collector->known[group].aim == collector->aim))
		return collector->known[group].result;
	return find_result(collector, group, numbers, i);
}

/* "nulls" is NULL if no kept reading's measure is. */
static size_t
add_by_group(Collector *collector, size_t count, const uint8 *relations, const RunNumbers numbers,
			 const double *values, const bool *nulls)
{
	uint16		  rows[CHUNK_MAX_READINGS];
	uint32		  room[CHUNK_MAX_READINGS];
	const uint32 *groups;
	size_t		  kept = 0;

	for (size_t i = 0; i < count; i++)
	{
		rows[kept] = (uint16) i;
		kept += relations[i] == CELL_COVERED;
	}
	groups = number_groups(collector->labelling, numbers, rows, kept, room);
	for (size_t k = 0; k < kept; k++)
	{
		size_t	  i = rows[k];
		MapEntry *result = result_of_group(collector, groups[i], numbers, i);

		if (nulls != NULL && nulls[i])
			result->count++;
		else if (!sketch_try_add(result->sketch, values[i]))
			sketch_add_many(result->sketch, &values[i], 1);
	}
	return kept;
}

static size_t
add_to_one(Collector *collector, size_t count, const uint8 *relations, const RunNumbers numbers,
		   double *values)
{
	const uint8 *first = memchr(relations, CELL_COVERED, count);
	size_t		 kept = 0;

	if (first == NULL)
		return 0;
	if (memchr(relations, CELL_OUTSIDE, count) == NULL)
		kept = count;
	else
		for (size_t i = 0; i < count; i++)
		{
			values[kept] = values[i];
			kept += relations[i] == CELL_COVERED;
		}
	sketch_add_many(result_of_group(collector, 0, numbers, first - relations)->sketch, values,
					kept);
	return kept;
}

/* Exceedances are rare, so most runs end here. A NaN on either side leaves it to the exact test. */
static bool
may_have_any_in_range(const Criteria *criteria, const double *values, size_t count)
{
	double above = criteria->has_above ? criteria->above : NAN;
	double below = criteria->has_below ? criteria->below : NAN;

	for (size_t i = 0; i < count; i++)
		if (!(values[i] <= above) && !(values[i] >= below))
			return true;
	return false;
}

/* Then a test of each place costs less than the pixels of the readings. */
static inline bool
has_few_places(const CellRun *run)
{
	return run->chunk->place_count > 0 &&
		   (size_t) run->chunk->place_count * READINGS_PER_TEST < run->count;
}

void
collect_run(Collector *collector, const CellRun *run, Area *area, const Times *times)
{
	uint8		 relations[CHUNK_MAX_READINGS];
	double		 values[CHUNK_MAX_READINGS];
	bool		 nulls[CHUNK_MAX_READINGS];
	RunNumbers	 numbers;
	bool		 has_nulls;
	CellRelation relation = run->relation == CELL_BORDER && run->chunk->place_count == 1
								? relate_reading(run, area, 0)
								: run->relation;

	if (relation == CELL_OUTSIDE)
		return;
	make_room(collector);
	has_nulls = chunk_measure(run->chunk, collector->criteria->measure, run->first, run->count,
							  values, nulls) > 0;
	if (criteria_have_threshold(collector->criteria) &&
		!may_have_any_in_range(collector->criteria, values, run->count))
		return;
	if (relation == CELL_BORDER && !has_few_places(run))
	{
		chunk_pixels(run->chunk, run->first, run->count, numbers[0]);
		area->methods->classify(area, run->cell, numbers[0], run->count, relations);
	}
	else
		memset(relations, relation, run->count);
	if (times != NULL)
		strike_other_times(run, times, relations);
	if (has_nulls && !keeps_nulls(collector))
		for (size_t i = 0; i < run->count; i++)
			relations[i] &= (uint8) - !nulls[i];
	if (criteria_have_threshold(collector->criteria))
		for (size_t i = 0; i < run->count; i++)
			relations[i] &= (uint8) -is_in_range(collector->keys, values[i]);
	if (criteria_ranged(collector->criteria) != 0)
		strike_other_values(collector->criteria, run, relations);
	strike_other_labels(collector->labelling, run, relations, numbers);
	if (relation == CELL_BORDER)
		test_positions(run, area, relations);
	has_nulls &= keeps_nulls(collector);
	collector->origins.detail +=
		(int64) (collector->criteria->group_by != 0 || has_nulls
					 ? add_by_group(collector, run->count, relations, numbers, values,
									has_nulls ? nulls : NULL)
					 : add_to_one(collector, run->count, relations, numbers, values));
}

int64
count_in_run(Collector *collector, const CellRun *run)
{
	uint8	   relations[CHUNK_MAX_READINGS];
	double	   values[CHUNK_MAX_READINGS];
	bool	   nulls[CHUNK_MAX_READINGS];
	RunNumbers numbers;
	bool has_nulls = chunk_measure(run->chunk, collector->criteria->measure, run->first, run->count,
								   values, nulls) > 0;
	int64 count = 0;

	memset(relations, CELL_COVERED, run->count);
	strike_other_labels(collector->labelling, run, relations, numbers);
	for (size_t i = 0; i < run->count; i++)
		count += relations[i] == CELL_COVERED && !(has_nulls && nulls[i]);
	return count;
}
