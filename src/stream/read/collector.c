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

#define MAX_GROUPS 2000000
#define MAX_MEGABYTES 1024
#define RESULTS_PER_CHECK 1024
#define READINGS_PER_TEST 32

/* What a label of the latest chunk is to the question. Higher numbers are those of "labels", plus
 * NULL_LABEL. */
enum
{
	STRUCK_LABEL,
	NULL_LABEL,
};

/* Each chunk numbers its labels anew. Most are short, and are then known again by one comparison.
 */
#define SHORT_LABEL_BITS 12

typedef struct ShortLabel
{
	uint64 bytes; /* and, above them, the length plus one */
	uint32 number;
} ShortLabel;

typedef struct UsedDimension
{
	int			dimension;
	bool		is_grouped;
	bool		is_matched;
	bool		is_tested;
	bool		matches_null;
	Dictionary	labels;		  /* the matches if it has any, and otherwise those seen */
	uint32	   *numbers;	  /* by the latest chunk's code */
	ShortLabel *short_labels; /* NULL until enough have been looked up to pay for it */
	int64		lookups;
} UsedDimension;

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
	Label			encoded_label; /* a released function's, unless it is ASCII */
	SketchMap	   *results;
	Spill		   *spill;
	MapKey			key;
	uint64			aim;
	TagBuffer		tags;
	Origins			origins;

	int			  used_count;
	int			  grouped_count;
	UsedDimension used[MAX_DIMENSIONS];
	uint64		  chunk_number;
	Dictionary	  combinations; /* of the numbers of several grouped dimensions */
	KnownResult	 *known;		/* by the number of a label or a combination */
	size_t		  known_capacity;
};

static void
use_dimension(Collector *collector, int dimension)
{
	const Criteria *criteria = collector->criteria;
	UsedDimension  *used = &collector->used[collector->used_count++];

	*used = (UsedDimension){.dimension = dimension,
							.is_grouped = criteria->group_by >> dimension & 1,
							.is_matched = criteria->matched >> dimension & 1,
							.is_tested = criteria_tested(criteria) >> dimension & 1,
							.labels.owner = collector};
	collector->grouped_count += used->is_grouped;
	foreach_ptr (const Match, match, criteria->matches)
	{
		Label stored = match->dimension == dimension
						   ? label_to_stored(collector->stream, match->label)
						   : NO_LABEL;

		used->matches_null |= match->dimension == dimension && stored.text == NULL;
		if (stored.length <= LABEL_MAX_BYTES)
			dictionary_code(&used->labels, stored);
	}
}

Collector *
collector_create(const Stream *stream, const Criteria *criteria, bool counts_nulls,
				 SketchMap *results)
{
	Collector *collector = palloc(sizeof(Collector));

	*collector = (Collector){.stream = stream,
							 .criteria = criteria,
							 .counts_nulls = counts_nulls,
							 .keys = ALL_KEYS,
							 .results = results,
							 .aim = 1,
							 .combinations.owner = collector};
	if (criteria->has_above)
		collector->keys.least = key_through(criteria->above) + 1;
	if (criteria->has_below)
		collector->keys.greatest = key_below(criteria->below);
	if (list_length(criteria->matches) == 1 && !label_is_ascii(criteria_label(criteria)))
		collector->encoded_label = criteria_label(criteria);
	for (int d = 0; d < stream->arity.dimensions; d++)
		if ((criteria->group_by | criteria->matched | criteria_tested(criteria)) >> d & 1)
			use_dimension(collector, d);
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

static inline bool
fails_test(const Collector *collector, const UsedDimension *used, Label label)
{
	const Refinement *refinement = collector->criteria->refinement;

	return used->is_tested &&
		   !refinement->label_passes(refinement->context, used->dimension, label);
}

static bool
labels_match(const Collector *collector, const Label *labels)
{
	for (const UsedDimension *used = collector->used;
		 used < collector->used + collector->used_count; used++)
	{
		Label label = labels[used->dimension];

		if (fails_test(collector, used, label))
			return false;
		if (!used->is_matched ||
			(label.text == NULL ? used->matches_null : dictionary_find(&used->labels, label) != 0))
			continue;
		if (collector->encoded_label.text != NULL)
			label_check_mismatch(collector->stream, collector->encoded_label, label);
		return false;
	}
	return true;
}

static bool
entry_matches(const Collector *collector, const PackEntry *entry, Tags *tags)
{
	tags_decode(collector->stream->arity, entry->label, tags);
	return tags->measure == collector->criteria->measure && labels_match(collector, tags->labels);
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
		   labels_match(collector, reading->labels);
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
		!labels_match(collector, reading->labels))
		return;
	result = result_of_labels(collector, reading->labels);
	collector->origins.source++;
	if (has_value)
		sketch_add(result->sketch, reading->values[measure]);
	else
		result->count++;
}

static uint32
number_label(const Collector *collector, UsedDimension *used, Label label)
{
	uint32 code;

	if (fails_test(collector, used, label))
		return STRUCK_LABEL;
	if (label.text == NULL)
		return used->is_matched && !used->matches_null ? STRUCK_LABEL : NULL_LABEL;
	code = used->is_matched ? dictionary_find(&used->labels, label)
							: dictionary_code(&used->labels, label);
	return code == 0 ? STRUCK_LABEL : NULL_LABEL + code;
}

static inline uint32
number_short_label(const Collector *collector, UsedDimension *used, Label label)
{
	uint64 bytes =
		(load_uint64((const uint8 *) label.text) & ((UINT64CONST(1) << 8 * label.length) - 1)) |
		(uint64) (label.length + 1) << 56;
	ShortLabel *known =
		&used->short_labels[bytes * UINT64CONST(0x9E3779B97F4A7C15) >> (64 - SHORT_LABEL_BITS)];

	if (unlikely(known->bytes != bytes))
		*known = (ShortLabel){bytes, number_label(collector, used, label)};
	return known->number;
}

static void
number_labels(const Collector *collector, UsedDimension *used, const Chunk *chunk)
{
	Label  labels[CHUNK_MAX_READINGS + 1];
	uint32 count = chunk_label_count(chunk, used->dimension);

	if (used->numbers == NULL)
		used->numbers = host_alloc_beside(collector, (CHUNK_MAX_READINGS + 1) * sizeof(uint32));
	if (used->short_labels == NULL && (used->lookups += count) > 1 << SHORT_LABEL_BITS)
		used->short_labels =
			memset(host_alloc_beside(collector, sizeof(ShortLabel) << SHORT_LABEL_BITS), 0,
				   sizeof(ShortLabel) << SHORT_LABEL_BITS);
	chunk_labels(chunk, used->dimension, labels);
	used->numbers[0] = number_label(collector, used, NO_LABEL);
	for (uint32 code = 1; code <= count; code++)
		used->numbers[code] = used->short_labels != NULL && labels[code].length < sizeof(uint64)
								  ? number_short_label(collector, used, labels[code])
								  : number_label(collector, used, labels[code]);
}

typedef uint32 RunNumbers[MAX_DIMENSIONS][CHUNK_MAX_READINGS];

/* It leaves the number of each reading's label, for each dimension in use. */
static void
strike_other_labels(Collector *collector, const CellRun *run, uint8 *relations, RunNumbers numbers)
{
	size_t count = run->count;

	for (int position = 0; position < collector->used_count; position++)
	{
		UsedDimension *used = &collector->used[position];
		uint32		  *own = numbers[position];
		const uint32  *by_code;

		if (run->chunk_number != collector->chunk_number)
			number_labels(collector, used, run->chunk);
		by_code = used->numbers;
		chunk_codes(run->chunk, used->dimension, run->first, count, own);
		for (size_t i = 0; i < count; i++)
			own[i] = by_code[own[i]];
		for (size_t i = 0; (used->is_matched || used->is_tested) && i < count; i++)
			relations[i] &= (uint8) - (own[i] != STRUCK_LABEL);
	}
	collector->chunk_number = run->chunk_number;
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

/* Readings of one place, such as a fixed station's, share one test. */
static void
test_positions(const CellRun *run, Area *area, uint8 *relations)
{
	const Chunk *chunk = run->chunk;
	uint32		 places[CHUNK_MAX_READINGS];
	uint8		 known[CHUNK_MAX_READINGS];
	uint8		*at = memchr(relations, CELL_BORDER, run->count);
	bool		 has_places = at != NULL && chunk->place_count > 0;

	if (has_places)
	{
		chunk_places(chunk, run->first, run->count, places);
		memset(known, CELL_BORDER, chunk->place_count);
	}
	for (; at != NULL; at = memchr(at, CELL_BORDER, relations + run->count - at))
	{
		size_t		i = at - relations;
		uint8	   *relation = has_places ? &known[places[i]] : at;
		SourcePoint point = {.srid = chunk->srid};

		if (*relation == CELL_BORDER)
		{
			chunk_position(chunk, run->first + i, &point.x, &point.y);
			*relation = area->methods->holds(area, run->cell, &point) ? CELL_COVERED : CELL_OUTSIDE;
		}
		*at = *relation;
	}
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
	for (int position = 0; position < collector->used_count; position++)
		labels[collector->used[position].dimension] =
			dictionary_label(&collector->used[position].labels, numbers[position][i] - NULL_LABEL);
	collector->known[group] = (KnownResult){result_of_labels(collector, labels), collector->aim};
	return collector->known[group].result;
}

/* The number of each kept reading's group: of its one label, or of its combination. */
static const uint32 *
number_groups(Collector *collector, const RunNumbers numbers, const uint16 *rows, size_t count,
			  uint32 *groups)
{
	int positions[MAX_DIMENSIONS];
	int grouped = 0;

	for (int position = 0; position < collector->used_count; position++)
		if (collector->used[position].is_grouped)
			positions[grouped++] = position;
	if (grouped == 1)
		return numbers[positions[0]];
	for (size_t k = 0; k < count; k++)
	{
		uint32 combination[MAX_DIMENSIONS];

		for (int g = 0; g < grouped; g++)
			combination[g] = numbers[positions[g]][rows[k]];
		groups[rows[k]] =
			grouped == 0
				? 0
				: dictionary_code(&collector->combinations,
								  (Label){(const char *) combination, grouped * sizeof(uint32)});
	}
	return groups;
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
	groups = number_groups(collector, numbers, rows, kept, room);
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
	uint8	   relations[CHUNK_MAX_READINGS];
	double	   values[CHUNK_MAX_READINGS];
	bool	   nulls[CHUNK_MAX_READINGS];
	RunNumbers numbers;
	bool	   has_nulls;

	make_room(collector);
	has_nulls = chunk_measure(run->chunk, collector->criteria->measure, run->first, run->count,
							  values, nulls) > 0;
	if (criteria_have_threshold(collector->criteria) &&
		!may_have_any_in_range(collector->criteria, values, run->count))
		return;
	if (run->relation == CELL_BORDER && !has_few_places(run))
	{
		chunk_pixels(run->chunk, run->first, run->count, numbers[0]);
		area->methods->classify(area, run->cell, numbers[0], run->count, relations);
	}
	else
		memset(relations, run->relation, run->count);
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
	strike_other_labels(collector, run, relations, numbers);
	if (run->relation == CELL_BORDER)
		test_positions(run, area, relations);
	has_nulls &= keeps_nulls(collector);
	collector->origins.detail +=
		(int64) (collector->grouped_count > 0 || has_nulls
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
	strike_other_labels(collector, run, relations, numbers);
	for (size_t i = 0; i < run->count; i++)
		count += relations[i] == CELL_COVERED && !(has_nulls && nulls[i]);
	return count;
}
