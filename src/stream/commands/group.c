/* The SQL functions that create and read monitor groups. */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_class.h"
#include "funcapi.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "api/arguments.h"
#include "api/geometry/postgis.h"
#include "api/sketch/accessors.h"
#include "stream/commands/commands.h"

/* A query that has asked about this many regions, one by one, gets all the rest in one pass. */
#define REGIONS_READ_ALONE 16

enum
{
	ARG_NAME,
	ARG_STREAM,
	ARG_REGIONS,
	ARG_SPAN,
	ARG_KEY_COLUMN,
	ARG_GEOM_COLUMN,
	ARG_PHIS,
	ARG_BOUND,
	ARG_MEASURE,
	ARG_GROUP_BY,
	ARG_MATCHING,
};

static char *
column_of_regions(FunctionCallInfo fcinfo, Oid table, int position)
{
	const char *argument = position == ARG_KEY_COLUMN ? "key_column" : "geom_column";
	char	   *name = NameStr(*DatumGetName(required_argument(fcinfo, position, argument)));
	Oid			type;

	if (get_attnum(table, name) <= 0)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("column \"%s\" of relation \"%s\" does not exist", name, get_rel_name(table)),
			errhint("Name the right one with %s.", argument));
	type = getBaseType(get_atttype(table, get_attnum(table, name)));
	if (position == ARG_KEY_COLUMN ? !is_label_type(type) && type != NUMERICOID
								   : type != geometry_type())
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("%s \"%s\" must be %s, not %s", argument, name,
					   position == ARG_KEY_COLUMN ? "text, an integer, a numeric, an enum or a uuid"
												  : "geometry",
					   format_type_be(type)));
	return name;
}

static Oid
regions_argument(FunctionCallInfo fcinfo)
{
	Oid table = DatumGetObjectId(required_argument(fcinfo, ARG_REGIONS, "regions"));

	check_relation_exists(table);
	if (get_rel_persistence(table) == RELPERSISTENCE_TEMP)
		ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("regions must not be a temporary table, as \"%s\" is", get_rel_name(table)));
	return table;
}

static RegionTable
table_argument(FunctionCallInfo fcinfo)
{
	Oid table = regions_argument(fcinfo);

	return (RegionTable){table, column_of_regions(fcinfo, table, ARG_KEY_COLUMN),
						 column_of_regions(fcinfo, table, ARG_GEOM_COLUMN)};
}

PG_FUNCTION_INFO_V1(sqm_create_monitor_group);

Datum
sqm_create_monitor_group(PG_FUNCTION_ARGS)
{
	char	   *name = TextDatumGetCString(required_argument(fcinfo, ARG_NAME, "name"));
	Stream	   *stream = hold_own_stream(fcinfo, stream_argument(fcinfo, ARG_STREAM, "stream"));
	Monitor		group = {.id = new_object_id(),
						 .name = name,
						 .stream_id = stream->id,
						 .bound = stream->epsilon,
						 .is_group = true};
	RegionTable table = table_argument(fcinfo);

	check_object_name("a monitor's", name);
	required_argument(fcinfo, ARG_SPAN, "span");
	required_argument(fcinfo, ARG_PHIS, "phis");
	take_monitor_settings(fcinfo, ARG_SPAN, ARG_PHIS, ARG_BOUND, stream, &group);
	group.criteria =
		criteria_argument(fcinfo, stream_fields(stream), ARG_MEASURE, ARG_GROUP_BY, ARG_MATCHING);
	PG_RETURN_OID(create_monitor(stream, &group, &table));
}

PG_FUNCTION_INFO_V1(sqm_node_create_group);

/* Nobody reads a mirror's view, so its span and phis are the least that will do. */
Datum
sqm_node_create_group(PG_FUNCTION_ARGS)
{
	char	   *name = TextDatumGetCString(PG_GETARG_DATUM(ARG_NAME));
	Stream	   *stream = hold_own_stream(fcinfo, stream_argument(fcinfo, ARG_STREAM, "stream"));
	Monitor		group = {.id = new_object_id(),
						 .name = name,
						 .stream_id = stream->id,
						 .span = DatumGetIntervalP(microseconds_to_interval(stream->unit_window)),
						 .phis = float8_array((double[]){0.5}, 1),
						 .bound = stream->epsilon,
						 .criteria = criteria_from_json(stream, TextDatumGetCString(PG_GETARG_DATUM(3)),
														&(Naming){0}),
						 .is_group = true};
	RegionTable table = {regions_argument(fcinfo), "id", "geom"};

	check_object_name("a monitor's", name);
	PG_RETURN_OID(create_monitor(stream, &group, &table));
}

typedef struct GroupRead
{
	FunctionCallInfo fcinfo;
	Question		 question;
	const Fields	*fields;
	StepAnswer		 answer; /* these two are kept only for the view */
	SketchMap		*by_slot;
} GroupRead;

static GroupRead
begin_read(FunctionCallInfo fcinfo, List *names)
{
	Monitor	 *group = readable_monitor(fcinfo, true);
	Stream	 *stream = monitor_stream(group);
	GroupRead read = {
		.fcinfo = fcinfo,
		.question = question_for_monitor(
			group, stream, monitor_period_at(group, stream, GetCurrentStatementStartTimestamp())),
		.fields = stream_fields(stream)};

	read.question.regions = group_regions(group, names);
	return read;
}

static void
return_sketches(void *context, const StepAnswer *answer)
{
	const GroupRead *read = context;
	SketchMap		*by_slot = sketches_by_slot(answer->sketches);
	Datum			 period = period_to_range(answer->period);

	foreach_ptr (const GroupRegion, region, read->question.regions)
		foreach_ptr (const MapEntry, entry,
					 region->name != NULL
						 ? step_region_sketches(read->question.stream, answer, by_slot, region)
						 : NIL)
		{
			NullableDatum sketch = answer_sketch(&(Answer){.sketch = entry->sketch});

			if (!sketch.isnull)
				return_row(read->fcinfo,
						   (Datum[]){CStringGetTextDatum(region->name), period,
									 region_key(read->fields, read->question.monitor, entry),
									 sketch.value},
						   (bool[4]){false});
		}
}

PG_FUNCTION_INFO_V1(sqm_monitor_group_sketches);

Datum
sqm_monitor_group_sketches(PG_FUNCTION_ARGS)
{
	List	 *names = PG_ARGISNULL(4) ? NIL : string_elements(PG_GETARG_ARRAYTYPE_P(4), "regions");
	GroupRead read = begin_read(fcinfo, names);

	if (!PG_ARGISNULL(1))
		read.question.period = period_argument(fcinfo, 1, "during");
	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	if (PG_ARGISNULL(4) || names != NIL)
		answer_steps(&read.question, steps_argument(fcinfo, &read.question, 2, 3), return_sketches,
					 &read);
	return (Datum) 0;
}

/* What one query has read of a group. */
typedef struct ViewRead
{
	int		  calls;
	GroupRead all; /* once its question is set */
} ViewRead;

static void
keep_answer(void *context, const StepAnswer *answer)
{
	GroupRead	 *read = context;
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(read->answer.sketches));

	map_merge(read->answer.sketches, answer->sketches);
	read->answer.period = answer->period;
	foreach_ptr (char, node, answer->missing_nodes)
		read->answer.missing_nodes = lappend(read->answer.missing_nodes, pstrdup(node));
	MemoryContextSwitchTo(caller);
}

static GroupRead
read_present(FunctionCallInfo fcinfo, List *names)
{
	GroupRead read = begin_read(fcinfo, names);

	read.answer.sketches = map_create(read.question.stream->epsilon);
	answer_steps(&read.question, (Times){&read.question.period, 1}, keep_answer, &read);
	read.by_slot = sketches_by_slot(read.answer.sketches);
	return read;
}

/* They are in order of name, with NULL last. */
static const GroupRegion *
find_region(const List *regions, const char *name)
{
	for (int low = 0, high = list_length(regions); low < high;)
	{
		int				   middle = (low + high) / 2;
		const GroupRegion *region = list_nth(regions, middle);
		int				   order = region->name != NULL ? strcmp(region->name, name) : 1;

		if (order == 0)
			return region;
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

/* As a monitor does, a region with no readings still has its rows, unless they would need a key. */
static void
return_answers(FunctionCallInfo fcinfo, const GroupRead *read, const GroupRegion *region)
{
	const Monitor *group = read->question.monitor;
	List		  *sketches =
		step_region_sketches(read->question.stream, &read->answer, read->by_slot, region);
	Answer	 answer = {.period = read->answer.period, .missing_nodes = read->answer.missing_nodes};
	MapEntry nothing = {.sketch = sketch_create(read->question.stream->epsilon)};
	int		 count;
	const double *phis = checked_phis(group->phis, &count);

	if (sketches == NIL && group->criteria.group_by == 0)
		sketches = list_make1(&nothing);
	foreach_ptr (const MapEntry, entry, sketches)
	{
		answer.sketch = entry->sketch;
		return_answer_rows(fcinfo, region_key(read->fields, read->question.monitor, entry), &answer,
						   phis, count, group->bound);
	}
}

PG_FUNCTION_INFO_V1(sqm_group_answers);

Datum
sqm_group_answers(PG_FUNCTION_ARGS)
{
	char			  *name = TextDatumGetCString(PG_GETARG_DATUM(1));
	ViewRead		  *view = fcinfo->flinfo->fn_extra;
	GroupRead		   read;
	const GroupRegion *region;

	if (view == NULL)
	{
		view = fcinfo->flinfo->fn_extra =
			MemoryContextAllocZero(fcinfo->flinfo->fn_mcxt, sizeof(ViewRead));

		/* Each read is a round trip, and a timeout if a node hangs. */
		if (stream_nodes(monitor_stream(readable_monitor(fcinfo, true))) != NIL)
			view->calls = REGIONS_READ_ALONE;
	}
	if (view->calls++ == REGIONS_READ_ALONE && get_fn_expr_arg_stable(fcinfo->flinfo, 0))
	{
		MemoryContext caller = MemoryContextSwitchTo(
			AllocSetContextCreate(fcinfo->flinfo->fn_mcxt, "sqm group", ALLOCSET_DEFAULT_SIZES));

		view->all = read_present(fcinfo, NIL);
		MemoryContextSwitchTo(caller);
	}
	read = view->all.question.stream != NULL ? view->all : read_present(fcinfo, list_make1(name));
	region = find_region(read.question.regions, name);
	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	if (region != NULL)
		return_answers(fcinfo, &read, region);
	return (Datum) 0;
}
