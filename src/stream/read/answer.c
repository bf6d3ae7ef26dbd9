/* Questions to a stream, and their answers. */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/sinval.h"
#include "utils/memutils.h"

#include "stream/read/answer.h"
#include "stream/read/rollup.h"
#include "stream/read/gather.h"
#include "api/arguments.h"

Question
question_for_monitor(Monitor *monitor, const Stream *stream, Period period)
{
	return (Question){.stream = stream,
					  .monitor = monitor,
					  .geometry = monitor->geometry,
					  .criteria = monitor->criteria,
					  .period = period,
					  .bound = monitor->bound,
					  .deadline = NO_DEADLINE};
}

Period
retained_period(const Stream *stream, Period period)
{
	return (Period){Max(period.start, stream_retained_from(stream)), period.end};
}

/* An area that has no rollups, and the slot of its results. */
typedef struct AdHoc
{
	Area  *area;
	CellId slot;
} AdHoc;

struct Asking
{
	const Question *question;
	Places		   *places;
	Rollups		   *rollups; /* NULL without a monitor */
	List		   *ad_hoc;
	List		   *formers;			   /* of FormerAsking */
	const Fields   *fields;				   /* NULL unless the source's labels matter */
	uint64			invalidations_checked; /* one more than their count, or 0 at first */
};

typedef struct FormerAsking
{
	const FormerShape *shape;
	Question		   question;
	Asking			  *asking; /* NULL until a period reaches the shape */
} FormerAsking;

static void
add_ad_hoc(Asking *asking, Area *area, CellId slot)
{
	asking->ad_hoc = lappend(asking->ad_hoc, palloc(sizeof(AdHoc)));
	*(AdHoc *) llast(asking->ad_hoc) = (AdHoc){area, slot};
}

static Area *
question_area(const Question *question)
{
	Stream *grid = memcpy(palloc(sizeof(Stream)), question->stream, sizeof(Stream));
	Area   *area;

	grid->cell_size = question_cell_size(question);
	area = area_of_geometry(grid, question->geometry);

	/* A projection that cannot be loaded is refused, whether or not there are readings. */
	area_extent(area);
	if (question->cells != NULL)
		area = area_intersection(area, area_of_squares(0, question->cells, question->cell_count));
	if (question->near != 0)
		area = area_intersection(area, area_near(grid, question->near, question->distance));
	return question->by_square ? area_in_whole_squares(area, question->level) : area;
}

static int
compare_slots(const ListCell *a, const ListCell *b)
{
	CellId left = ((GroupRegion *) lfirst(a))->slot;
	CellId right = ((GroupRegion *) lfirst(b))->slot;

	CHECK_FOR_INTERRUPTS();
	return (left > right) - (left < right);
}

/* A region that maintenance has yet to roll up is asked about as any other polygon is. */
static List *
sort_out_regions(Asking *asking)
{
	const Question *question = asking->question;
	List		   *regions = list_copy(question->regions);
	List		   *stored = rolled_regions(
				  question->monitor,
		  list_length(regions) == 1 ? &((GroupRegion *) linitial(regions))->slot : NULL);
	List		*rolled = NIL;
	int			 next = 0;
	GroupRegion *previous = NULL;

	list_sort(regions, compare_slots);
	foreach_ptr (GroupRegion, region, regions)
	{
		bool is_repeat = previous != NULL && previous->slot == region->slot;

		if (region->fault != NULL)
			continue;
		while (next < list_length(stored) &&
			   ((RolledRegion *) list_nth(stored, next))->slot < region->slot)
			next++;
		if (is_repeat)
			region->fault = previous->fault;
		else if (next < list_length(stored) &&
				 ((RolledRegion *) list_nth(stored, next))->slot == region->slot)
			rolled = lappend(rolled, list_nth(stored, next));
		else if (group_region_check(region, question->stream))
			add_ad_hoc(asking, area_of_geometry(question->stream, region->geometry), region->slot);
		previous = region;
	}
	return rolled;
}

Asking *
asking_begin(const Question *question)
{
	Asking *asking = palloc(sizeof(Asking));

	*asking = (Asking){.question = question, .places = places_create(question->stream)};
	stream_check_region_srid(question->stream, question->geometry);
	if (criteria_use_labels(&question->criteria) && OidIsValid(question->stream->source) &&
		stream_has_layout(question->stream))
		asking->fields = stream_fields(question->stream);
	foreach_ptr (const FormerShape, shape, former_shapes(question->stream))
	{
		asking->formers = lappend(asking->formers, palloc0(sizeof(FormerAsking)));
		((FormerAsking *) llast(asking->formers))->shape = shape;
	}
	if (question->monitor == NULL)
	{
		add_ad_hoc(asking, question_area(question), 0);
		return asking;
	}
	asking->rollups = rollups_create(question->stream, asking->places);
	rollups_add(asking->rollups, question->monitor,
				question->monitor->is_group ? sort_out_regions(asking) : NIL);
	return asking;
}

static SketchMap *
ask_store(Asking *asking, Times times)
{
	const Question *question = asking->question;
	SketchMap	   *results = map_create(question->stream->epsilon);

	if (asking->rollups != NULL)
		rollups_read(asking->rollups, times, results);
	foreach_ptr (const AdHoc, ad_hoc, asking->ad_hoc)
	{
		Gathering gathering = {.stream = question->stream,
							   .criteria = &question->criteria,
							   .area = ad_hoc->area,
							   .places = asking->places,
							   .times = times,
							   .bound = question->bound,
							   .deadline =
								   question->deadline == NO_DEADLINE ? 0 : question->deadline,
							   .by_square = question->by_square,
							   .level = question->level,
							   .slot = ad_hoc->slot,
							   .results = results};

		if (question_cell_size(question) == question->stream->cell_size)
		{
			gathering.spill = question->spill;
			gather(&gathering);
		}
		else
			gather_regridded(&gathering, question_cell_size(question));
	}
	return results;
}

/* Until it is converted, a former shape cannot tell an added column from NULL. */
static void
check_columns_are_filled(const FormerShape *shape, const Criteria *criteria, Times times)
{
	const Stream *stream = shape->stream.successor;

	if ((shared_measures(shape) >> criteria->measure & 1) &&
		((criteria->group_by | criteria->matched) & ~shared_dimensions(shape)) == 0)
		return;
	if (OidIsValid(stream->source) &&
		times_within(times, stream_period(&shape->stream, unconverted_windows(shape))).count > 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the sealed windows of stream \"%s\" do not have its added columns yet",
					   stream->name),
				errdetail("It is being reshaped, as sqm_progress shows."),
				errhint("Ask about unsealed time, or let maintenance finish."));
}

/* False if none of the shape's readings can meet the question. */
static bool
begin_former(const Asking *asking, FormerAsking *former)
{
	const Question *asked = asking->question;
	MemoryContext	caller = MemoryContextSwitchTo(GetMemoryChunkContext(former));

	former->question = *asked;
	former->question.stream = &former->shape->stream;
	former->question.cell_size = question_cell_size(asked);
	former->question.spill = NULL; /* its keys have yet to be translated */
	if (criteria_for_former(&former->shape->columns, &asked->criteria, &former->question.criteria))
	{
		if (asked->monitor != NULL)
			former->question.monitor = monitor_for_former(former->shape, asked->monitor);
		former->asking = asking_begin(&former->question);
	}
	MemoryContextSwitchTo(caller);
	return former->asking != NULL;
}

static void
ask_former(const Asking *asking, FormerAsking *former, Times times, SketchMap *results)
{
	const FormerShape *shape = former->shape;
	SketchMap		  *own;
	MapEntry		 **entries;
	TagBuffer		   buffer = {0};

	times = times_within(times, stream_period(&shape->stream, former_windows(shape)));
	check_columns_are_filled(shape, &asking->question->criteria, times);
	if (times.count == 0 || (former->asking == NULL && !begin_former(asking, former)))
		return;

	own = ask_store(former->asking, times);
	entries = map_sorted(own);
	for (size_t i = 0; i < map_size(own); i++)
	{
		MapKey key = entries[i]->key;
		Tags   tags;

		CHECK_FOR_INTERRUPTS();
		tags_from_former(shape, key.label, &tags);
		key.label =
			tags_encode(asking->question->stream->arity, 0, tags.labels, ALL_DIMENSIONS, &buffer);
		sketch_merge(map_sketch(results, &key), entries[i]->sketch);
		sketch_free(entries[i]->sketch);
	}
}

/* This backend learns of a renamed label only by an invalidation, so a series checks seldom. */
static void
check_labels(Asking *asking)
{
	uint64 invalidations = SharedInvalidMessageCounter + 1;

	if (asking->fields != NULL && asking->invalidations_checked != invalidations)
		fields_check_labels(asking->fields);
	asking->invalidations_checked = invalidations;
}

SketchMap *
asking_period(Asking *asking, Period period)
{
	const Question *question = asking->question;
	Times	   times = times_within(question->periods, retained_period(question->stream, period));
	SketchMap *results = ask_store(asking, times);

	foreach_ptr (FormerAsking, former, asking->formers)
		ask_former(asking, former, times, results);
	check_labels(asking);
	return results;
}

void
warn_if_narrowed(const Stream *stream, Narrowing narrowing)
{
	if (narrowing.node != NULL)
		ereport(WARNING,
				errmsg("node \"%s\" of stream \"%s\" keeps nothing before %s", narrowing.node,
					   stream->name, timestamptz_to_str(narrowing.kept_from)),
				errdetail("The earlier readings of all servers are left out."));
}

QuantileAnswer
answer_quantile(const Answer *answer, double phi)
{
	Sketch		  *sketch = answer->sketch;
	SketchLoss	   loss = sketch_loss(sketch);
	QuantileAnswer quantile = {.readings = sketch_count(sketch),
							   .error = loss.missing > 0 ? 1 : 0,
							   .confidence = loss.variance > 0 ? SKETCH_DEFAULT_CONFIDENCE : 1};

	if (quantile.readings > 0)
	{
		quantile.value = sketch_quantile(sketch, phi);
		quantile.bounds = sketch_quantile_bounds(sketch, phi, SKETCH_DEFAULT_CONFIDENCE);
		quantile.error = sketch_error(sketch, phi, SKETCH_DEFAULT_CONFIDENCE);
	}
	/* Nothing bounds what a missing node holds. */
	if (answer->missing_nodes != NIL)
	{
		quantile.bounds = (Bounds){-INFINITY, INFINITY};
		quantile.error = 1;
	}
	return quantile;
}

void
question_set_cells(Question *question, ArrayType *array)
{
	int			 count;
	const int64 *given = int8_elements(array, "cells", &count);
	CellId		*cells = memcpy(HOST_ARRAY(CellId, count), given, sizeof(CellId) * count);

	question->cells = cells;
	question->cell_count = (int) cells_sort(cells, count);
}

SketchMap *
sketches_by_slot(const SketchMap *sketches)
{
	SketchMap *by_slot = map_create(SKETCH_DEFAULT_EPSILON);
	MapEntry **entries = map_sorted(sketches);

	for (size_t i = 0; i < map_size(sketches); i++)
	{
		MapEntry *slot = map_entry(by_slot, &(MapKey){.cell = entries[i]->key.cell});

		slot->payload = lappend(slot->payload, entries[i]);
	}
	return by_slot;
}

List *
region_sketches(const SketchMap *by_slot, const GroupRegion *region)
{
	MapEntry *entry;

	if (region->fault == NULL)
	{
		entry = map_find(by_slot, &(MapKey){.cell = region->slot});
		return entry != NULL ? entry->payload : NIL;
	}
	entry = palloc0(sizeof(MapEntry));
	entry->sketch = sketch_create(SKETCH_DEFAULT_EPSILON);
	sketch_add_loss(entry->sketch, (SketchLoss){.missing = SKETCH_UNKNOWN_READINGS});
	return list_make1(entry);
}
