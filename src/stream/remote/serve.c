/* The node's side of a question. Any role can call these, so they trust no argument. */
#include "postgres.h"

#include <unistd.h>

#include "access/htup_details.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "api/arguments.h"
#include "api/geometry/postgis.h"
#include "api/grid/cell.h"
#include "stream/capture/shard_writes.h"
#include "stream/remote/message.h"
#include "stream/remote/mirror_groups.h"

/* A node gives up on its own nodes soon enough to say which of them failed. */
#define NESTED_TIMEOUT_SHARE 0.8

/* A square of this level is as wide as half of the grid. */
#define MAX_LEVEL 30

/* Both functions begin with these. */
enum
{
	STREAM,
	CELL_SIZE,
	UNIT_WINDOW,
	SRID,
	KIND,
	REGION,
	CELLS,
};

/* And both have these, at different places. */
enum
{
	BOUND,
	SECONDS_LEFT,
	TIMEOUT,
	MAY_BE_PARTIAL,
	ASKERS,
	TERM_COUNT,
};

enum
{
	ANSWER_LABEL = CELLS + 1,
	ANSWER_START,
	ANSWER_END,
	ANSWER_TERMS,
};

enum
{
	STEPS_TERMS = CELLS + 1,
	CRITERIA = STEPS_TERMS + TERM_COUNT,
	STEPS,
	PERIODS,
	NEAR,
	DISTANCE,
	ABOVE,
	BELOW,
	LEVEL,
	SLOTS,
	REGIONS,
	MONITOR_NUMBER, /* only a shard is sent these */
	SEALED_BEFORE,
	PURGED_FIRST,
	PURGED_END,
};

static void
refuse_layout(const Stream *stream, const char *setting, const char *own, const char *asked)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s of stream \"%s\" must be the coordinator's %s, not %s", setting,
				   stream->name, asked, own));
}

static char *
window_text(int64 microseconds)
{
	return interval_text(DatumGetIntervalP(microseconds_to_interval(microseconds)));
}

/* A node is added in its coordinator's shape. Either may be reshaped after that, and still answer.
 */
static void
check_layout(FunctionCallInfo fcinfo, Inquiry *inquiry)
{
	const Stream *stream = inquiry->question.stream;
	double		  cell_size = DatumGetFloat8(required_argument(fcinfo, CELL_SIZE, "cell_size"));
	int64 unit_window = DatumGetInt64(required_argument(fcinfo, UNIT_WINDOW, "unit_window"));
	int32 srid = DatumGetInt32(required_argument(fcinfo, SRID, "srid"));

	if (srid != stream->srid)
		refuse_layout(stream, "srid", psprintf("%d", stream->srid), psprintf("%d", srid));
	check_cell_size(cell_size, "cell_size");
	inquiry->question.cell_size = cell_size;
	if (inquiry->kind != INQUIRY_CHECK)
		return;

	if (cell_size != stream->cell_size)
		refuse_layout(stream, "cell_size", psprintf("%.15g", stream->cell_size),
					  psprintf("%.15g", cell_size));
	if (unit_window != stream->unit_window)
		refuse_layout(stream, "unit_window", window_text(stream->unit_window),
					  window_text(unit_window));
}

static Stream *
read_stream(FunctionCallInfo fcinfo)
{
	return stream_by_name(TextDatumGetCString(required_argument(fcinfo, STREAM, "stream")));
}

static Inquiry
read_terms(FunctionCallInfo fcinfo, int at, const Stream *stream)
{
	double	timeout = DatumGetFloat8(required_argument(fcinfo, at + TIMEOUT, "timeout"));
	double	bound = DatumGetFloat8(required_argument(fcinfo, at + BOUND, "bound"));
	double	left = DatumGetFloat8(required_argument(fcinfo, at + SECONDS_LEFT, "seconds_left"));
	bytea  *askers = DatumGetByteaPP(required_argument(fcinfo, at + ASKERS, "askers"));
	Inquiry inquiry = {
		.kind = choose_option(TextDatumGetCString(required_argument(fcinfo, KIND, "kind")), "kind",
							  inquiry_kinds),

		/* A node with a coarser epsilon does what it can, and its sketch tells the true error. */
		.question = {.stream = stream,
					 .bound = bound < stream->epsilon ? stream->epsilon : bound,
					 .deadline = monotonic_seconds() + left},
		.role = GetUserId(),
		.timeout = NESTED_TIMEOUT_SHARE * timeout,
		.may_be_partial =
			DatumGetBool(required_argument(fcinfo, at + MAY_BE_PARTIAL, "may_be_partial")),
		.askers = makeStringInfo(),
	};

	check_layout(fcinfo, &inquiry);
	if (!(timeout > 0 && timeout <= PG_INT32_MAX))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("timeout must be above 0 and at most %d, not %g", PG_INT32_MAX, timeout));
	stream_check_bound(stream, inquiry.question.bound);
	appendBinaryStringInfo(inquiry.askers, VARDATA_ANY(askers), VARSIZE_ANY_EXHDR(askers));
	inquiry.question.by_square = inquiry.kind == INQUIRY_BY_CELL;
	return inquiry;
}

static bool
suits_a_monitor(const Question *question)
{
	const Criteria *criteria = &question->criteria;

	return criteria->measure == 0 && criteria->group_by == 0 &&
		   (criteria->matched == 0 ||
			(criteria->matched == 1 && list_length(criteria->matches) == 1 &&
			 criteria_label(criteria).text != NULL));
}

/* The coordinator has said all about it, and numbers its layers as the shard does. */
static Monitor *
shard_monitor(FunctionCallInfo fcinfo, const Question *question, Datum geometry)
{
	int32	 number = DatumGetInt32(required_argument(fcinfo, MONITOR_NUMBER, "monitor"));
	bool	 is_group = !PG_ARGISNULL(REGIONS);
	Monitor *monitor = palloc(sizeof(Monitor));

	*monitor = (Monitor){.stream_id = question->stream->id,
						 .number = shard_has_monitor(question->stream, number) ? number : 0,
						 .geometry = geometry,
						 .criteria = question->criteria,
						 .is_group = is_group};
	return monitor->number != 0 || is_group ? monitor : NULL;
}

/* The criteria must be known by now. */
static void
read_place(FunctionCallInfo fcinfo, Inquiry *inquiry)
{
	Question *question = &inquiry->question;
	Datum	  geometry = PG_ARGISNULL(REGION) ? 0 : PG_GETARG_DATUM(REGION);

	/* It need not be a mirror. The oldest has the longest exact past. */
	if (inquiry->kind == INQUIRY_MONITOR && PG_NARGS() > MONITOR_NUMBER)
		question->monitor = shard_monitor(fcinfo, question, geometry);
	else if (inquiry->kind == INQUIRY_MONITOR && suits_a_monitor(question))
		question->monitor =
			monitor_watching(question->stream, geometry, criteria_label(&question->criteria));
	if (question->monitor != NULL)
		question->geometry = question->monitor->geometry;
	else if (!PG_ARGISNULL(CELLS) && inquiry->kind == INQUIRY_SKETCH)
		question_set_cells(question, PG_GETARG_ARRAYTYPE_P(CELLS));
	else if (geometry != 0)
		question->geometry = stream_region_geometry(question->stream, geometry);
}

static Datum
bytes_datum(const void *bytes, size_t length)
{
	bytea *result = palloc(VARHDRSZ + length);

	SET_VARSIZE(result, VARHDRSZ + length);
	if (length > 0)
		memcpy(VARDATA(result), bytes, length);
	return PointerGetDatum(result);
}

/* For a server of 0.1.0, which cannot read doubt. */
static Datum
old_pack_datum(const SketchMap *sketches)
{
	MapEntry **entries = map_sorted(sketches);
	PackWriter pack = {0};

	for (size_t i = 0; i < map_size(sketches); i++)
	{
		CHECK_FOR_INTERRUPTS();
		sketch_forget_doubt(entries[i]->sketch);
		pack_append_sketch(&pack, CELL_LAYER, entries[i]->key.cell, NO_LABEL, entries[i]->sketch);
	}
	return bytes_datum(pack.bytes, pack.length);
}

/* As text, which unlike text[] arrives in the coordinator's encoding. */
static Datum
name_list_datum(List *names)
{
	StringInfo list = makeStringInfo();

	foreach_ptr (char, name, names)
		appendStringInfo(list, "%s%s", list->len > 0 ? "," : "", quote_identifier(name));
	return CStringGetTextDatum(list->data);
}

/* The machine's load average per processor, mapped into [0, 1): fully busy is a half. */
static double
machine_load(void)
{
	double runnable;

	if (getloadavg(&runnable, 1) != 1)
		return 0;
	return runnable / (runnable + (double) sysconf(_SC_NPROCESSORS_ONLN));
}

static Datum
reply_datum(FunctionCallInfo fcinfo, Datum *values)
{
	TupleDesc columns;

	get_call_result_type(fcinfo, NULL, &columns);
	return HeapTupleGetDatum(
		heap_form_tuple(BlessTupleDesc(columns), values, (bool[SHARD_REPLY_COLUMNS]){false}));
}

PG_FUNCTION_INFO_V1(sqm_node_answer);

Datum
sqm_node_answer(PG_FUNCTION_ARGS)
{
	Stream	  *stream = read_stream(fcinfo);
	Inquiry	   inquiry;
	Period	   period;
	Findings   findings = {.sources = makeStringInfo()};
	SketchMap *sketches = map_create(stream->epsilon);

	stream_check_reader(stream);
	inquiry = read_terms(fcinfo, ANSWER_TERMS, stream);
	period = (Period){DatumGetTimestampTz(required_argument(fcinfo, ANSWER_START, "period_start")),
					  DatumGetTimestampTz(required_argument(fcinfo, ANSWER_END, "period_end"))};
	if (period.start > period.end)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("period_start must not be after period_end"));
	inquiry.steps = (Times){&period, 1};
	if (!PG_ARGISNULL(ANSWER_LABEL))
	{
		stream_check_has_labels(stream);
		inquiry.question.criteria =
			criteria_of_label(label_from_text(PG_GETARG_DATUM(ANSWER_LABEL)));
	}
	read_place(fcinfo, &inquiry);

	if (inquiry.kind == INQUIRY_CHECK)
		check_nodes(&inquiry, stream_nodes(stream));
	else
	{
		findings = inquire(&inquiry, stream_nodes(stream));
		sketches = findings_take_step(&findings, 0);
		period.start = findings.start;
	}
	return reply_datum(
		fcinfo, (Datum[]){old_pack_datum(sketches), TimestampTzGetDatum(period.start),
						  TimestampTzGetDatum(period.end), name_list_datum(findings.missing_shards),
						  bytes_datum(findings.sources->data, findings.sources->len),
						  Float8GetDatum(machine_load())});
}

static Times
read_times(Datum argument, const char *name, bool may_be_empty)
{
	ArrayType		  *array = DatumGetArrayTypeP(argument);
	int				   count = array_length_without_nulls(array, name);
	const TimestampTz *instants = (const TimestampTz *) ARR_DATA_PTR(array);
	Period			  *periods = HOST_ARRAY(Period, count / 2);
	bool			   is_sound = count % 2 == 0;

	for (int i = 1; i < count; i++)
	{
		is_sound &= instants[i - 1] < instants[i] ||
					(instants[i - 1] == instants[i] && (may_be_empty || i % 2 == 0));
		if (i % 2 == 1)
			periods[i / 2] = (Period){instants[i - 1], instants[i]};
	}
	if (!is_sound)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must hold the start and end of each, in order", name));
	return (Times){periods, count / 2};
}

static void
read_refinements(FunctionCallInfo fcinfo, Question *question)
{
	Criteria *criteria = &question->criteria;

	if (!PG_ARGISNULL(PERIODS))
		question->periods = read_times(PG_GETARG_DATUM(PERIODS), "periods", false);
	criteria->has_above = !PG_ARGISNULL(ABOVE);
	criteria->has_below = !PG_ARGISNULL(BELOW);
	criteria->above = criteria->has_above ? PG_GETARG_FLOAT8(ABOVE) : 0;
	criteria->below = criteria->has_below ? PG_GETARG_FLOAT8(BELOW) : 0;
	question->level = DatumGetInt32(required_argument(fcinfo, LEVEL, "level"));
	if (question->level < 0 || question->level > MAX_LEVEL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("level must be 0 to %d, not %d", MAX_LEVEL, question->level));
	question->near = PG_ARGISNULL(NEAR) ? 0 : PG_GETARG_DATUM(NEAR);
	question->distance = DatumGetFloat8(required_argument(fcinfo, DISTANCE, "distance"));
	if (!(question->distance >= 0 && isfinite(question->distance)) ||
		(question->near != 0 && geometry_is_empty(geometry_from_geography(question->near))))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("near must not be empty, and distance must be finite and zero or more"));
}

static List *
read_regions(FunctionCallInfo fcinfo)
{
	int			 count;
	const int64 *slots = int8_elements(
		DatumGetArrayTypeP(required_argument(fcinfo, SLOTS, "slots")), "slots", &count);
	ArrayType	 *array = PG_GETARG_ARRAYTYPE_P(REGIONS);
	ArrayIterator geometries = array_create_iterator(array, 0, NULL);
	List		 *regions = NIL;
	bool		  is_null;

	check_same_length(array_length_without_nulls(array, "regions"), "regions", count, "slots");
	check_max_length(count, "regions", MAX_GROUP_REGIONS);
	for (int i = 0; i < count; i++)
	{
		GroupRegion *region = palloc0(sizeof(GroupRegion));

		if (slots[i] != cell_at(Max(cell_column(slots[i]), 0), Max(cell_row(slots[i]), 0)))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("slots must not hold %lld", (long long) slots[i]));
		region->slot = slots[i];
		array_iterate(geometries, &region->geometry, &is_null);
		regions = lappend(regions, region);
	}
	return regions;
}

/* One pack for all steps, and the keys to which it refers. */
typedef struct Packing
{
	const Inquiry *inquiry;
	PackWriter	   pack;
	SketchMap	  *numbers; /* each count is one more than the key's number */
	StringInfo	   keys;
} Packing;

static void
pack_step(Packing *packing, size_t step, const SketchMap *sketches, MapEntry **entries)
{
	const Inquiry *inquiry = packing->inquiry;

	for (size_t i = 0; i < map_size(sketches); i++)
	{
		uint8_t number[VARINT_MAX_BYTES];
		Label	label = NO_LABEL;

		CHECK_FOR_INTERRUPTS();
		if (inquiry->naming.key_length > 0)
		{
			MapEntry *key = map_entry(packing->numbers, &(MapKey){.label = entries[i]->key.label});

			if (key->count == 0)
			{
				key->count = (int64) map_size(packing->numbers);
				appendStringInfoString(packing->keys, key->count > 1 ? "," : "");
				append_key(packing->keys, inquiry->question.stream, &inquiry->naming,
						   key->key.label);
			}
			label = (Label){(char *) number, put_varint(number, key->count - 1) - number};
		}
		pack_append_sketch(&packing->pack, (Layer) step, entries[i]->key.cell, label,
						   entries[i]->sketch);
	}
}

static Packing
pack_steps(Findings *findings)
{
	const Inquiry *inquiry = findings->inquiry;
	Packing		   packing = {inquiry, {0}, map_create(SKETCH_DEFAULT_EPSILON), makeStringInfo()};
	MemoryContext  per_step =
		AllocSetContextCreate(CurrentMemoryContext, "sqm step", ALLOCSET_DEFAULT_SIZES);

	for (size_t step = 0; step < inquiry->steps.count; step++)
	{
		MemoryContext caller = MemoryContextSwitchTo(per_step);
		SketchMap	 *sketches = findings_take_step(findings, step);
		MapEntry	**entries = map_sorted(sketches);

		CHECK_FOR_INTERRUPTS();
		MemoryContextSwitchTo(caller);
		pack_step(&packing, step, sketches, entries);
		MemoryContextReset(per_step);
	}
	MemoryContextDelete(per_step);
	return packing;
}

static Datum
faulty_slots_datum(List *regions)
{
	List *faulty = NIL;

	foreach_ptr (GroupRegion, region, regions)
		if (region->fault != NULL)
			faulty = lappend(faulty, region);
	return slots_argument(faulty).value;
}

static Inquiry
read_inquiry(FunctionCallInfo fcinfo, const Stream *stream)
{
	Inquiry	  inquiry = read_terms(fcinfo, STEPS_TERMS, stream);
	Question *question = &inquiry.question;

	question->criteria = criteria_from_json(
		stream, TextDatumGetCString(required_argument(fcinfo, CRITERIA, "criteria")),
		&inquiry.naming);
	if (stream->shard == NULL || !has_privs_of_role(GetUserId(), stream->owner))
		stream_check_criteria(stream, &question->criteria);
	inquiry.steps = read_times(required_argument(fcinfo, STEPS, "steps"), "steps", true);
	read_refinements(fcinfo, question);
	if (inquiry.kind == INQUIRY_CHECK ||
		(inquiry.kind == INQUIRY_MONITOR
			 ? question->near != 0 || criteria_have_threshold(&question->criteria)
			 : !PG_ARGISNULL(REGIONS)))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("kind \"%s\" does not go with these arguments", inquiry_kinds[inquiry.kind]));
	if (PG_ARGISNULL(REGIONS))
		read_place(fcinfo, &inquiry);
	else
	{
		question->regions = read_regions(fcinfo);
		question->monitor = PG_NARGS() > MONITOR_NUMBER ? shard_monitor(fcinfo, question, 0)
														: group_to_serve(question);
	}
	return inquiry;
}

static Datum
serve_steps(FunctionCallInfo fcinfo, const Stream *stream)
{
	Inquiry		inquiry = read_inquiry(fcinfo, stream);
	Findings	findings = inquire(&inquiry, stream->shard == NULL ? stream_nodes(stream) : NIL);
	Packing		packing = pack_steps(&findings);
	WindowRange purged = stream->shard != NULL ? shard_purges_so_far(stream) : NO_WINDOWS;
	WindowRange late = stream->shard != NULL ? stream->shard->trusted_late : NO_WINDOWS;

	return reply_datum(
		fcinfo, (Datum[]){
					[REPLY_START] = TimestampTzGetDatum(findings.start),
					[REPLY_MISSING] = name_list_datum(findings.missing_shards),
					[REPLY_SOURCES] = bytes_datum(findings.sources->data, findings.sources->len),
					[REPLY_LOAD] = Float8GetDatum(machine_load()),
					[REPLY_SKETCHES] = bytes_datum(packing.pack.bytes, packing.pack.length),
					[REPLY_KEYS] = CStringGetTextDatum(psprintf("[%s]", packing.keys->data)),
					[REPLY_FAULTY_SLOTS] = faulty_slots_datum(inquiry.question.regions),
					[REPLY_PURGED_FIRST] = Int64GetDatum(purged.first),
					[REPLY_PURGED_END] = Int64GetDatum(purged.end),
					[REPLY_LATE_FIRST] = Int64GetDatum(late.first),
					[REPLY_LATE_END] = Int64GetDatum(late.end),
				});
}

PG_FUNCTION_INFO_V1(sqm_node_steps);

Datum
sqm_node_steps(PG_FUNCTION_ARGS)
{
	Stream *stream = read_stream(fcinfo);

	stream_check_columns(stream, 0, 0);
	return serve_steps(fcinfo, stream);
}

PG_FUNCTION_INFO_V1(sqm_shard_steps);

/* A monitor is read as the owner, to whom row security may apply. */
Datum
sqm_shard_steps(PG_FUNCTION_ARGS)
{
	Stream *stream = stream_of_store(DatumGetObjectId(required_argument(fcinfo, STREAM, "store")));
	int64 sealed_before = DatumGetInt64(required_argument(fcinfo, SEALED_BEFORE, "sealed_before"));

	if (!has_privs_of_role(GetUserId(), stream->owner))
		stream_check_columns(stream, 0, 0);
	if (stream->shard->is_blank)
		stream->sealed_before = Max(stream->sealed_before, Min(sealed_before, AFTER_ALL_WINDOWS));
	stream->shard->purged_anywhere =
		(WindowRange){DatumGetInt64(required_argument(fcinfo, PURGED_FIRST, "purged_first")),
					  DatumGetInt64(required_argument(fcinfo, PURGED_END, "purged_end"))};
	return serve_steps(fcinfo, stream);
}
