/* The node's side of a question. Any role can call this, so it trusts no argument. */
#include "postgres.h"

#include <unistd.h>

#include "access/htup_details.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "api/arguments.h"
#include "stream/remote/coordinator.h"

/* A node gives up on its own nodes soon enough to say which of them failed. */
#define NESTED_TIMEOUT_SHARE 0.8

enum
{
	STREAM,
	CELL_SIZE,
	UNIT_WINDOW,
	SRID,
	KIND,
	REGION,
	CELLS,
	LABEL,
	PERIOD_START,
	PERIOD_END,
	BOUND,
	SECONDS_LEFT,
	TIMEOUT,
	MAY_BE_PARTIAL,
	ASKERS,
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

/* On every question, since a node's stream can be dropped and made anew. */
static void
check_layout(FunctionCallInfo fcinfo, const Stream *stream)
{
	double cell_size = DatumGetFloat8(required_argument(fcinfo, CELL_SIZE, "cell_size"));
	int64  unit_window = DatumGetInt64(required_argument(fcinfo, UNIT_WINDOW, "unit_window"));
	int32  srid = DatumGetInt32(required_argument(fcinfo, SRID, "srid"));

	if (srid != stream->srid)
		refuse_layout(stream, "srid", psprintf("%d", stream->srid), psprintf("%d", srid));
	if (cell_size != stream->cell_size)
		refuse_layout(stream, "cell_size", psprintf("%.15g", stream->cell_size),
					  psprintf("%.15g", cell_size));
	if (unit_window != stream->unit_window)
		refuse_layout(stream, "unit_window", window_text(stream->unit_window),
					  window_text(unit_window));
}

static Question
read_question(FunctionCallInfo fcinfo, const Stream *stream, InquiryKind kind)
{
	Label label = PG_ARGISNULL(LABEL) ? NO_LABEL : label_from_text(PG_GETARG_DATUM(LABEL));
	Datum geometry = PG_ARGISNULL(REGION) ? 0 : PG_GETARG_DATUM(REGION);

	/* It need not be a mirror. The oldest has the longest exact past. */
	Monitor *monitor = kind == INQUIRY_MONITOR ? monitor_watching(stream, geometry, label) : NULL;
	Period	 period = {DatumGetTimestampTz(required_argument(fcinfo, PERIOD_START, "period_start")),
					   DatumGetTimestampTz(required_argument(fcinfo, PERIOD_END, "period_end"))};
	double	 bound = DatumGetFloat8(required_argument(fcinfo, BOUND, "bound"));
	Question question = {.stream = stream, .period = period};

	if (period.start > period.end)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("period_start must not be after period_end"));
	if (monitor != NULL)
		question = question_for_monitor(monitor, stream, period);
	else
	{
		question.criteria = criteria_of_label(label);
		if (label.text != NULL)
			stream_check_has_labels(stream);
		if (!PG_ARGISNULL(CELLS) && kind == INQUIRY_SKETCH)
			question_set_cells(&question, PG_GETARG_ARRAYTYPE_P(CELLS));
		else if (!PG_ARGISNULL(REGION))
			question.geometry = stream_region_geometry(stream, PG_GETARG_DATUM(REGION));
	}

	/* A node with a coarser epsilon does what it can, and its sketch tells the true error. */
	question.bound = bound < stream->epsilon ? stream->epsilon : bound;
	stream_check_bound(stream, question.bound);
	question.deadline = monotonic_seconds() +
						DatumGetFloat8(required_argument(fcinfo, SECONDS_LEFT, "seconds_left"));
	return question;
}

static InquiryKind
read_kind(FunctionCallInfo fcinfo)
{
	char *kind = TextDatumGetCString(required_argument(fcinfo, KIND, "kind"));
	char *suffix = strchr(kind, ' ');

	if (suffix != NULL && strcmp(suffix, OWN_SRID_SUFFIX) == 0)
		*suffix = '\0';
	return choose_option(kind, "kind", inquiry_kinds);
}

static Inquiry
read_inquiry(FunctionCallInfo fcinfo, const Stream *stream)
{
	double	timeout = DatumGetFloat8(required_argument(fcinfo, TIMEOUT, "timeout"));
	bytea  *askers = DatumGetByteaPP(required_argument(fcinfo, ASKERS, "askers"));
	Inquiry inquiry = {
		.kind = read_kind(fcinfo),
		.role = GetUserId(),
		.timeout = NESTED_TIMEOUT_SHARE * timeout,
		.may_be_partial = DatumGetBool(required_argument(fcinfo, MAY_BE_PARTIAL, "may_be_partial")),
		.askers = makeStringInfo(),
	};

	if (!(timeout > 0 && timeout <= PG_INT32_MAX))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("timeout must be above 0 and at most %d, not %g", PG_INT32_MAX, timeout));
	appendBinaryStringInfo(inquiry.askers, VARDATA_ANY(askers), VARSIZE_ANY_EXHDR(askers));
	inquiry.question = read_question(fcinfo, stream, inquiry.kind);
	return inquiry;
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

static Datum
pack_datum(const SketchMap *sketches)
{
	MapEntry **entries = map_sorted(sketches);
	PackWriter pack = {0};

	for (size_t i = 0; i < map_size(sketches); i++)
	{
		CHECK_FOR_INTERRUPTS();

		/* The asker may be a server of 0.1.0, which cannot read doubt. */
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
reply_datum(FunctionCallInfo fcinfo, Findings findings)
{
	Datum values[] = {
		pack_datum(findings.sketches),
		TimestampTzGetDatum(findings.period.start),
		TimestampTzGetDatum(findings.period.end),
		name_list_datum(findings.missing_shards),
		bytes_datum(findings.sources->data, findings.sources->len),
		Float8GetDatum(machine_load()),
	};
	bool	  nulls[lengthof(values)] = {false};
	TupleDesc columns;

	get_call_result_type(fcinfo, NULL, &columns);
	return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(columns), values, nulls));
}

PG_FUNCTION_INFO_V1(sqm_node_answer);

Datum
sqm_node_answer(PG_FUNCTION_ARGS)
{
	Stream *stream =
		stream_by_name(TextDatumGetCString(required_argument(fcinfo, STREAM, "stream")));
	Inquiry inquiry;

	stream_check_reader(stream);
	check_layout(fcinfo, stream);
	inquiry = read_inquiry(fcinfo, stream);
	return reply_datum(fcinfo, inquire(&inquiry, stream_nodes(stream)));
}
