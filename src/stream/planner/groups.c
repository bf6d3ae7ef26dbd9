/* Gathering a query's groups, one bucket at a time, and computing their columns. */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"
#include "utils/sortsupport.h"
#include "utils/tuplestore.h"

#include "api/arguments.h"
#include "api/sketch/accessors.h"
#include "api/sketch/datum.h"
#include "api/sketch/state.h"
#include "stream/planner/run.h"

/* A gathering costs about as much as this, in the planner's units, however little it finds. */
#define GATHERING_COST 10
#define FREE_GATHERINGS 2000

#define MAX_SELECTIONS_BYTES ((size_t) 1 << 30)

/* The selections of the bindings that have one set of joined keys. */
typedef struct Grouping
{
	Run			  *run;
	const Binding *binding; /* the first */
	List		  *selections;
	MemoryContext  bucket_memory;
	double		   gatherings_left;
	int64		   row_count;
} Grouping;

/* The sketches of one group, by measure. All are NULL for the group of no rows. */
typedef struct GatheredGroup
{
	Datum	bucket;
	Tags	tags;
	int64	rows;
	Sketch *sketches[MAX_MEASURES];
} GatheredGroup;

static double
float8_operand(const Binding *binding, int operand)
{
	return DatumGetFloat8(operand_value(binding, operand).value);
}

static double
epsilon_of(const OutputColumn *column, const Binding *binding)
{
	return column->epsilon == NO_OPERAND ? SKETCH_DEFAULT_EPSILON
										 : float8_operand(binding, column->epsilon);
}

/* What the aggregate would refuse is left to it, since it does so only if there are rows. */
static void
check_settings(const Run *run, const Binding *binding)
{
	foreach_ptr (const OutputColumn, column, run->shape->columns)
	{
		if (column->kind < OUTPUT_SKETCH)
			continue;
		if ((column->phi != NO_OPERAND && operand_value(binding, column->phi).isnull) ||
			(column->epsilon != NO_OPERAND && operand_value(binding, column->epsilon).isnull))
			decline("phi or epsilon is NULL, so give it a value");
		check_epsilon(run->stream, epsilon_of(column, binding));
		if (column->kind == OUTPUT_QUANTILE)
			sketch_check_phi(float8_operand(binding, column->phi));
		if (column->kind == OUTPUT_QUANTILES)
			checked_phis(DatumGetArrayTypeP(operand_value(binding, column->phi).value), &(int){0});
	}
}

static Datum
extreme_datum(const OutputColumn *column, double value)
{
	Datum datum = measure_datum(value, column->type);

	check_is_exact(value, column->type);
	return column->type == NUMERICOID
			   ? DirectFunctionCall2(numeric, datum, Int32GetDatum(column->typmod))
			   : datum;
}

static Datum
state_value(const OutputColumn *column, const Binding *binding, Sketch *sketch)
{
	StateArguments arguments = {.kind = STATE_SKETCH, .epsilon = epsilon_of(column, binding)};
	double		   phi = column->kind == OUTPUT_QUANTILE ? float8_operand(binding, column->phi) : 0;
	AggregateState *state;

	if (column->kind == OUTPUT_QUANTILE)
		arguments = (StateArguments){STATE_QUANTILE, arguments.epsilon, &phi, 1};
	else if (column->kind == OUTPUT_QUANTILES)
	{
		arguments.kind = STATE_QUANTILES;
		arguments.phis = checked_phis(DatumGetArrayTypeP(operand_value(binding, column->phi).value),
									  &arguments.phi_count);
	}
	sketch = sketch_copy(sketch);
	if (arguments.epsilon > sketch_epsilon(sketch))
		sketch_compact(sketch, arguments.epsilon);
	state = state_of_sketch(&arguments, sketch);
	if (state == NULL)
		decline("a shard cannot send that epsilon, so ask for the stream's own");
	return PointerGetDatum(state);
}

/* For a sketch that has readings. */
static Datum
aggregate_value(const OutputColumn *column, const Binding *binding, Sketch *sketch)
{
	const double *phis;
	int			  count;

	if (column->is_state)
		return state_value(column, binding, sketch);
	switch (column->kind)
	{
		case OUTPUT_MIN:
			return extreme_datum(column, sketch_min(sketch));
		case OUTPUT_MAX:
			return extreme_datum(column, sketch_max(sketch));
		case OUTPUT_QUANTILE:
			return Float8GetDatum(sketch_quantile(sketch, float8_operand(binding, column->phi)));
		case OUTPUT_QUANTILES:
			phis =
				checked_phis(DatumGetArrayTypeP(operand_value(binding, column->phi).value), &count);
			return quantiles_array(sketch, phis, count);
		default:
			if (epsilon_of(column, binding) > sketch_epsilon(sketch))
				sketch_compact(sketch = sketch_copy(sketch), epsilon_of(column, binding));
			return sketch_to_datum(sketch);
	}
}

static NullableDatum
column_value(const Grouping *grouping, const GatheredGroup *group, int position)
{
	const OutputColumn *column = list_nth(grouping->run->shape->columns, position);
	Sketch *sketch = column->kind >= OUTPUT_COUNT ? group->sketches[column->field] : NULL;
	int64	count = sketch != NULL ? sketch_count(sketch) : 0;

	switch (column->kind)
	{
		case OUTPUT_JOINED:
			return grouping->binding != NULL ? grouping->binding->joined[position]
											 : (NullableDatum){0, true};
		case OUTPUT_LABEL:
			return label_datum(grouping->run->stream, group->tags.labels[column->field],
							   column->type, column->typmod);
		case OUTPUT_BUCKET:
			return (NullableDatum){group->bucket, false};
		case OUTPUT_ROWS:
			return (NullableDatum){Int64GetDatum(group->rows), false};
		case OUTPUT_COUNT:
			return (NullableDatum){Int64GetDatum(count), false};
		default:
			return (NullableDatum){
				count > 0 ? aggregate_value(column, grouping->binding, sketch) : 0, count == 0};
	}
}

static void
store_group(Grouping *grouping, const GatheredGroup *group)
{
	const Run *run = grouping->run;
	int		   count = run->result_shape->natts;
	Datum	  *values = palloc(count * sizeof(Datum));
	bool	  *nulls = palloc(count);

	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < count; i++)
	{
		NullableDatum value = column_value(grouping, group, i);

		values[i] = value.value;
		nulls[i] = value.isnull;
	}
	tuplestore_putvalues(run->results, run->result_shape, values, nulls);
	grouping->row_count++;
}

static bool
take_table_row(void *context, const Reading *reading)
{
	Gathering *gathering = context;

	if (gathering_holds(gathering, reading))
		collect_reading(gathering->collector, reading);
	return true;
}

static Origins
gather_measure(Run *run, const Selection *selection, Times times, int measure, SketchMap *results)
{
	Criteria criteria = {
		.measure = measure, .group_by = run->shape->group_by, .refinement = &selection->refinement};
	Gathering gathering = {.stream = run->stream,
						   .criteria = &criteria,
						   .area = selection->area,
						   .places = run->places,
						   .times =
							   times_within(times, stream_period(run->stream, run->from_stream)),
						   .counts_nulls = true,
						   .left_out = &run->dirty,
						   .results = results};

	gather(&gathering);
	if (run->table_rows.readings != NIL)
	{
		gathering.times = times;
		gathering.collector = collector_create(run->stream, &criteria, true, results);
		visit_table_rows(run, times_hull(times), take_table_row, &gathering);
		gathering.origins.source = collector_origins(gathering.collector).source;
	}
	return gathering.origins;
}

static SketchMap *
gather_bucket(Grouping *grouping, Period bucket, int measure, Origins *origins)
{
	SketchMap *results = map_create(grouping->run->stream->epsilon);

	foreach_ptr (const Selection, selection, grouping->selections)
	{
		Times	times = times_within(selection->times, bucket);
		Origins found = {0};

		if (times.count > 0)
			found = gather_measure(grouping->run, selection, times, measure, results);
		if ((grouping->gatherings_left -= times.count > 0) < 0)
			decline("the buckets are many and hold few rows, so lengthen them");
		add_origins(origins, found);
	}
	return results;
}

/* A measure's results also count its NULLs, so those of each have all the groups. */
static void
answer_bucket(void *context, Datum key, Period bucket)
{
	Grouping	 *grouping = context;
	Run			 *run = grouping->run;
	MemoryContext caller = MemoryContextSwitchTo(grouping->bucket_memory);
	uint32		  measures = run->shape->measures;
	int			  first = pg_rightmost_one_pos32(measures);
	SketchMap	 *results[MAX_MEASURES] = {0};
	MapEntry	**entries;

	for (int m = first; m < MAX_MEASURES; m++)
		if (measures >> m & 1)
			results[m] =
				gather_bucket(grouping, bucket, m, m == first ? &run->origins : &(Origins){0});
	entries = map_sorted(results[first]);
	for (size_t i = 0; i < map_size(results[first]); i++)
	{
		GatheredGroup group = {.bucket = key,
							   .rows = entries[i]->count + sketch_count(entries[i]->sketch)};

		tags_decode(run->stream->arity, entries[i]->key.label, &group.tags);
		for (int m = first; m < MAX_MEASURES; m++)
		{
			const MapEntry *entry =
				results[m] != NULL ? map_find(results[m], &entries[i]->key) : NULL;

			if (results[m] != NULL &&
				(entry == NULL || entry->count + sketch_count(entry->sketch) != group.rows ||
				 sketch_loss(entry->sketch).extra > 0 || sketch_loss(entry->sketch).missing > 0 ||
				 sketch_loss(entry->sketch).variance > 0 ||
				 sketch_epsilon(entry->sketch) > run->stream->epsilon))
				decline("stream \"%s\" is not exact in the period, so call sqm_rebuild",
						run->stream->name);
			group.sketches[m] = entry != NULL ? entry->sketch : NULL;
		}
		store_group(grouping, &group);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(grouping->bucket_memory);
}

static Period
hull_of_bindings(const List *bindings)
{
	Period hull = {DT_NOEND, DT_NOBEGIN};

	foreach_ptr (const Binding, binding, bindings)
		if (binding->times.count > 0)
			hull = (Period){Min(hull.start, times_hull(binding->times).start),
							Max(hull.end, times_hull(binding->times).end)};
	return hull;
}

static void
answer_bindings(Grouping *grouping, const List *bindings)
{
	Run			 *run = grouping->run;
	MemoryContext memory =
		AllocSetContextCreate(run->memory, "sqm selections", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);

	grouping->binding = linitial(bindings);
	grouping->selections = NIL;
	foreach_ptr (const Binding, binding, bindings)
	{
		Selection *selection = selection_create(run, binding);

		if (selection == NULL)
			continue;
		selection->times = instants_of(run, selection->times);
		area_extent(selection->area);
		grouping->selections = lappend(grouping->selections, selection);
		if (list_length(grouping->selections) % 256 == 0 &&
			MemoryContextMemAllocated(memory, true) > MAX_SELECTIONS_BYTES)
			decline("one group has too many regions, so unite them first");
	}
	if (grouping->selections != NIL && run->shape->bucket == NO_OPERAND)
		answer_bucket(grouping, 0, ALL_TIME);
	else if (grouping->selections != NIL)
		visit_buckets(run, hull_of_bindings(bindings), answer_bucket, grouping);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
}

static int
compare_bindings(const void *a, const void *b, void *sorts)
{
	const Binding *left = lfirst((const ListCell *) a);
	const Binding *right = lfirst((const ListCell *) b);
	int			   order = 0;

	CHECK_FOR_INTERRUPTS();
	foreach_ptr (SortSupportData, sort, (List *) sorts)
		if (order == 0)
			order = ApplySortComparator(left->joined[sort->ssup_attno].value,
										left->joined[sort->ssup_attno].isnull,
										right->joined[sort->ssup_attno].value,
										right->joined[sort->ssup_attno].isnull, sort);
	return order;
}

static List *
joined_key_sorts(const ScanShape *shape)
{
	List *sorts = NIL;

	for (int i = 0; i < list_length(shape->columns); i++)
	{
		const OutputColumn *column = list_nth(shape->columns, i);
		SortSupport			sort;

		if (!OidIsValid(column->sort_operator))
			continue;
		sort = palloc(sizeof(SortSupportData));
		*sort = (SortSupportData){.ssup_cxt = CurrentMemoryContext,
								  .ssup_collation = column->collation,
								  .ssup_attno = (AttrNumber) i};
		PrepareSortSupportFromOrderingOp(column->sort_operator, sort);
		sorts = lappend(sorts, sort);
	}
	return sorts;
}

static void
answer_each_row(Grouping *grouping)
{
	List *bindings = grouping->run->bindings;
	List *sorts = joined_key_sorts(grouping->run->shape);
	List *alike = NIL;

	qsort_arg(bindings->elements, list_length(bindings), sizeof(ListCell), compare_bindings, sorts);
	for (int i = 0; i < list_length(bindings); i++)
	{
		alike = lappend(alike, list_nth(bindings, i));
		if (i + 1 < list_length(bindings) &&
			compare_bindings(list_nth_cell(bindings, i), list_nth_cell(bindings, i + 1), sorts) ==
				0)
			continue;
		answer_bindings(grouping, alike);
		alike = list_truncate(alike, 0);
	}
}

/* The plan was made under another snapshot, which may have shown another stream. */
static void
open_stream(Run *run)
{
	const ScanShape *shape = run->shape;

	run->stream = stream_by_id(shape->stream_id);
	run->layout = run->stream != NULL && run->stream->source == shape->source
					  ? stream_layout(run->stream)
					  : NULL;
	if (run->layout == NULL ||
		memcmp(run->layout->numbers, shape->numbers, sizeof(shape->numbers)) != 0 ||
		!equal(run->layout->filter, shape->filter))
		decline("stream \"%s\" has changed since the snapshot, so start a new transaction",
				NameStr(shape->stream_name));
	run->fields = stream_fields(run->stream);
	run->places = places_create(run->stream);
	if (run->stream->timezone != NULL)
		run->zone = zone_named(run->stream->timezone);
}

void
run_answer(Run *run)
{
	Period	 hull = hull_of_bindings(run->bindings);
	Grouping grouping = {
		.run = run,
		.bucket_memory = AllocSetContextCreate(run->memory, "sqm bucket", ALLOCSET_DEFAULT_SIZES),
		.gatherings_left = FREE_GATHERINGS + (double) list_length(run->bindings) * MAX_MEASURES +
						   run->shape->ordinary_cost / GATHERING_COST};

	open_stream(run);
	if (hull.start < hull.end)
	{
		check_settings(run, linitial(run->bindings));
		read_table_rows(run, instants_of(run, (Times){&hull, 1}).periods[0]);
		if (run->shape->join_use == JOIN_USE_EACH_ROW)
			answer_each_row(&grouping);
		else
			answer_bindings(&grouping, list_make1(linitial(run->bindings)));
	}
	else if (run->bindings != NIL)
		check_zones_agree(run, linitial(run->bindings));
	fields_check_labels(run->fields);
	if (grouping.row_count == 0 && !run->shape->has_grouping)
		store_group(&grouping, &(GatheredGroup){0});
}
