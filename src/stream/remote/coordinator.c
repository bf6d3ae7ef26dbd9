/* The coordinator's side of a question: ask every shard, and merge what comes back. */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/varlena.h"

#include "api/geometry/postgis.h"
#include "stream/remote/exchange.h"
#include "stream/remote/coordinator.h"
#include "stream/remote/connection.h"

#define FAILURES_SHOWN 20

const char *const inquiry_kinds[] = {"sketch", "monitor", "by_cell", "check", NULL};

/* For allocation scoring: a monitor reads a few rollups, and a heat map every cell. */
static const double complexities[] = {
	[INQUIRY_SKETCH] = 0.5,
	[INQUIRY_MONITOR] = 0.2,
	[INQUIRY_BY_CELL] = 0.8,
	[INQUIRY_CHECK] = 0,
};

/* The columns of _sqm_node_answer. */
enum
{
	REPLY_PACK,
	REPLY_START,
	REPLY_END,
	REPLY_MISSING,
	REPLY_SOURCES,
	REPLY_LOAD,
	REPLY_COLUMNS,
};

static const Oid reply_types[REPLY_COLUMNS] = {BYTEAOID, TIMESTAMPTZOID, TIMESTAMPTZOID,
											   TEXTOID,	 BYTEAOID,		 FLOAT8OID};

/* A stream's id alone will not do: copies of a database or of a server share it. */
static uint64
stream_identity(const Stream *stream)
{
	int64 identity[] = {stream->id, MyDatabaseId, PgStartTime};

	return hash_bytes_extended((const unsigned char *) identity, sizeof(identity), 0);
}

static StringInfo
identities_with(const Stream *stream, const StringInfoData *others)
{
	StringInfo identities = makeStringInfo();
	uint64	   own = stream_identity(stream);

	appendBinaryStringInfo(identities, (const char *) &own, STREAM_IDENTITY_BYTES);
	if (others != NULL)
		appendBinaryStringInfo(identities, others->data, others->len);
	return identities;
}

static int
compare_identities(const void *a, const void *b)
{
	return memcmp(a, b, STREAM_IDENTITY_BYTES);
}

static bool
has_repeated_identity(StringInfo identities)
{
	int count = identities->len / STREAM_IDENTITY_BYTES;

	qsort(identities->data, count, STREAM_IDENTITY_BYTES, compare_identities);
	for (int at = STREAM_IDENTITY_BYTES; at < count * STREAM_IDENTITY_BYTES;
		 at += STREAM_IDENTITY_BYTES)
		if (compare_identities(identities->data + at - STREAM_IDENTITY_BYTES,
							   identities->data + at) == 0)
			return true;
	return false;
}

/* A call for each shard. A check must walk every path, so it takes each node as a shard. */
static List *
plan_calls(const Inquiry *inquiry, List *nodes)
{
	List	 *calls = NIL;
	List	 *routes = NIL;
	EdgeQuery query = {complexities[inquiry->kind], inquiry->timeout};
	bool	  is_unattended =
		inquiry->question.series != NULL && inquiry->question.series->is_unattended;

	for (int i = 0; i < list_length(nodes); i++)
	{
		StreamNode *node = list_nth(nodes, i);
		StreamNode *next = i + 1 < list_length(nodes) ? list_nth(nodes, i + 1) : NULL;
		Call	   *call;

		routes = lappend(routes, is_unattended ? route_or_dead_end(node, inquiry->role)
											   : route_to(node, inquiry->role));
		if (next != NULL && strcmp(next->shard, node->shard) == 0 && inquiry->kind != INQUIRY_CHECK)
			continue;
		call = palloc0(sizeof(Call));
		call->routes = rank_replicas(routes, query);
		calls = lappend(calls, call);
		routes = NIL;
	}
	return calls;
}

static char *
shard_of(const Call *call)
{
	return ((Route *) linitial(call->routes))->node->shard;
}

static SqlArgument
cells_argument(const Question *question)
{
	Datum *cells;

	if (question->cells == NULL)
		return (SqlArgument){INT8ARRAYOID, 0, true};
	cells = palloc(question->cell_count * sizeof(Datum));
	for (int i = 0; i < question->cell_count; i++)
		cells[i] = Int64GetDatum(question->cells[i]);
	return (SqlArgument){INT8ARRAYOID,
						 PointerGetDatum(construct_array(cells, question->cell_count, INT8OID, 8,
														 FLOAT8PASSBYVAL, TYPALIGN_DOUBLE)),
						 false};
}

static char *
kind_text(const Inquiry *inquiry)
{
	const Question *question = &inquiry->question;
	bool			has_own_srid =
		question->geometry != 0 && geometry_srid(question->geometry) != question->stream->srid;

	return psprintf("%s%s", inquiry_kinds[inquiry->kind], has_own_srid ? OWN_SRID_SUFFIX : "");
}

static void
ask(const Inquiry *inquiry, Period period, List *calls)
{
	const Question *question = &inquiry->question;
	const Stream   *stream = question->stream;
	Label			label = criteria_label(&question->criteria);
	char		   *label_text = label.text == NULL ? NULL : pnstrdup(label.text, label.length);
	StringInfo		askers = identities_with(stream, inquiry->askers);
	SqlArgument		arguments[] = {
			SQL_FLOAT8(stream->cell_size),
			SQL_INT8(stream->unit_window),
			SQL_INT4(stream->srid),
			{TEXTOID, CStringGetTextDatum(kind_text(inquiry)), false},
			{geometry_type(), question->geometry, question->geometry == 0},
			cells_argument(question),
			SQL_TEXT(label_text),
			SQL_TIMESTAMPTZ(period.start),
			SQL_TIMESTAMPTZ(period.end),
			SQL_FLOAT8(question->bound),
			SQL_FLOAT8(question->deadline - monotonic_seconds()),
			SQL_FLOAT8(inquiry->timeout),
			SQL_BOOL(inquiry->may_be_partial),
			{BYTEAOID, PointerGetDatum(cstring_to_text_with_len(askers->data, askers->len)), false},
	};
	Request request = {"_sqm_node_answer", arguments,	  lengthof(arguments),
					   reply_types,		   REPLY_COLUMNS, inquiry->timeout};

	exchange(&request, calls);
}

static void
report_failures(int level, int sqlstate, const Stream *stream, List *failures)
{
	RouteFailure *first = linitial(failures);
	StringInfo	  others = makeStringInfo();

	for (int i = 1; i < Min(list_length(failures), FAILURES_SHOWN); i++)
	{
		RouteFailure *failure = list_nth(failures, i);

		appendStringInfo(others, "%sNode \"%s\" failed too: %s.", i > 1 ? "\n" : "",
						 failure->route->node->server, failure->message);
	}
	if (list_length(failures) > FAILURES_SHOWN)
		appendStringInfo(others, "\nSo did %d more.", list_length(failures) - FAILURES_SHOWN);
	ereport(level, errcode(sqlstate),
			errmsg("node \"%s\" of stream \"%s\" failed: %s", first->route->node->server,
				   stream->name, first->message),
			others->len > 0 ? errdetail_internal("%s", others->data) : 0,
			level == WARNING ? errhint("The answer is partial.") : 0);
}

/* An error that a node raised may concern that question alone. */
static bool
is_out_of_reach(const Call *call)
{
	foreach_ptr (RouteFailure, failure, call->failures)
		if (failure->sqlstate != 0)
			return false;
	return true;
}

/* A shard that hangs costs a series of questions one timeout and one warning, not one for each. */
static void
give_up_on(QuestionSeries *series, const char *shard)
{
	MemoryContext caller = MemoryContextSwitchTo(series->memory);

	series->lost_shards = lappend(series->lost_shards, makeString(pstrdup(shard)));
	MemoryContextSwitchTo(caller);
}

static List *
drop_given_up(const QuestionSeries *series, List *calls, List **missing)
{
	List *hopeful = NIL;

	foreach_ptr (Call, call, calls)
	{
		if (series != NULL && list_member(series->lost_shards, makeString(shard_of(call))))
			*missing = lappend(*missing, shard_of(call));
		else
			hopeful = lappend(hopeful, call);
	}
	return hopeful;
}

/* Returns the calls that were answered, and adds the other shards to "missing". */
static List *
drop_unanswered(const Inquiry *inquiry, List *calls, List **missing)
{
	List *answered = NIL;
	List *failures = NIL;

	foreach_ptr (Call, call, calls)
	{
		if (call->answered_by != NULL)
		{
			double load = DatumGetFloat8(call->reply.values[REPLY_LOAD]);

			observe_answer(call->answered_by->connection, call->seconds,
						   load >= 0 && load <= 1 ? load : 1);
			/* Should it be asked again, those that failed are not waited for again. */
			call->routes = list_copy_tail(call->routes, list_length(call->failures));
			answered = lappend(answered, call);
			continue;
		}
		if (inquiry->question.series != NULL && is_out_of_reach(call))
			give_up_on(inquiry->question.series, shard_of(call));
		failures = list_concat(failures, call->failures);
		*missing = lappend(*missing, shard_of(call));
	}
	if (failures != NIL)
		report_failures(inquiry->may_be_partial ? WARNING : ERROR, ERRCODE_CONNECTION_FAILURE,
						inquiry->question.stream, failures);
	return answered;
}

/* What is left of a period once every node has taken away what has expired there. */
static Period
common_period(Period period, List *calls, Narrowing *narrowing)
{
	foreach_ptr (const Call, call, calls)
	{
		TimestampTz start = DatumGetTimestampTz(call->reply.values[REPLY_START]);

		if (start > period.start)
			*narrowing = (Narrowing){call->answered_by->node->server, start};
		period.start = Max(period.start, start);
		period.end = Min(period.end, DatumGetTimestampTz(call->reply.values[REPLY_END]));
	}
	return period;
}

/* The node's own warning does not reach our client, and a heat map has no missing_nodes. */
static List *
shards_missing_below(const Stream *stream, const Call *call)
{
	Datum names = call->reply.values[REPLY_MISSING];
	List *missing;

	if (!SplitGUCList(TextDatumGetCString(names), ',', &missing))
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("node \"%s\" sent a malformed list of missing shards",
					   call->answered_by->node->server));
	if (missing != NIL)
		ereport(WARNING, errcode(ERRCODE_CONNECTION_FAILURE),
				errmsg("node \"%s\" of stream \"%s\" has no answer from its own shards: %s",
					   call->answered_by->node->server, stream->name, TextDatumGetCString(names)),
				errhint("The answer is partial."));
	return missing;
}

static void
merge_reply(Findings *findings, const Stream *stream, const Call *call)
{
	const SqlRow	*reply = &call->reply;
	bytea			*pack = DatumGetByteaPP(reply->values[REPLY_PACK]);
	bytea			*sources = DatumGetByteaPP(reply->values[REPLY_SOURCES]);
	PackReader		 reader = pack_open((uint8_t *) VARDATA_ANY(pack), VARSIZE_ANY_EXHDR(pack));
	const PackEntry *entry;

	while ((entry = pack_next(&reader)) != NULL)
	{
		CHECK_FOR_INTERRUPTS();
		sketch_merge_encoded(map_sketch(findings->sketches, &(MapKey){.cell = entry->cell}),
							 entry->sketch, entry->sketch_length);
	}
	appendBinaryStringInfo(findings->sources, VARDATA_ANY(sources), VARSIZE_ANY_EXHDR(sources));
	findings->missing_shards =
		list_concat(findings->missing_shards, shards_missing_below(stream, call));
}

static Findings
find_locally(const Inquiry *inquiry, Period period)
{
	Question question = inquiry->question;

	question.period = period;
	question.by_square = inquiry->kind == INQUIRY_BY_CELL;
	return (Findings){.period = retained_period(question.stream, period),
					  .sketches = answer_locally(&question),
					  .sources = identities_with(question.stream, NULL)};
}

static Findings
find_readings(const Inquiry *inquiry, List *calls)
{
	Findings findings = find_locally(inquiry, inquiry->question.period);
	List	*missing = NIL;

	calls = drop_given_up(inquiry->question.series, calls, &missing);

	/* The answer is of one period, so a node that has forgotten more narrows it for all. */
	while (calls != NIL)
	{
		Narrowing narrowing = findings.narrowing;
		Period	  common;

		if (findings.period.start >= findings.period.end)
			return findings;
		ask(inquiry, findings.period, calls);
		calls = drop_unanswered(inquiry, calls, &missing);
		common = common_period(findings.period, calls, &narrowing);
		if (common.start == findings.period.start && common.end == findings.period.end)
			break;
		findings = find_locally(inquiry, (Period){Min(common.start, common.end), common.end});
		findings.narrowing = narrowing;
	}

	findings.missing_shards = missing;
	foreach_ptr (Call, call, calls)
		merge_reply(&findings, inquiry->question.stream, call);
	if (has_repeated_identity(findings.sources))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("stream \"%s\" reaches the same readings through two shards",
					   inquiry->question.stream->name),
				errhint("Remove one of the nodes, or add both with the same shard."));
	return findings;
}

/* Below the new node, one that is down for now is no reason to refuse. A cycle is. */
static void
check_nodes(const Inquiry *inquiry, List *calls)
{
	ask(inquiry, inquiry->question.period, calls);
	foreach_ptr (Call, call, calls)
	{
		RouteFailure *failure = call->answered_by == NULL ? linitial(call->failures) : NULL;

		if (failure != NULL &&
			(inquiry->askers == NULL || failure->sqlstate == ERRCODE_INVALID_RECURSION))
			report_failures(ERROR,
							failure->sqlstate ? failure->sqlstate : ERRCODE_CONNECTION_FAILURE,
							inquiry->question.stream, call->failures);
	}
}

Findings
inquire(const Inquiry *inquiry, List *nodes)
{
	const Stream *stream = inquiry->question.stream;

	if (has_repeated_identity(identities_with(stream, inquiry->askers)))
		ereport(ERROR, errcode(ERRCODE_INVALID_RECURSION),
				errmsg("nodes form a cycle through stream \"%s\"", stream->name));
	if (inquiry->kind != INQUIRY_CHECK)
		return find_readings(inquiry, plan_calls(inquiry, nodes));

	check_nodes(inquiry, plan_calls(inquiry, nodes));
	return (Findings){.period = inquiry->question.period,
					  .sketches = map_create(stream->epsilon),
					  .sources = makeStringInfo()};
}

/* A monitor's view lends its owner's user mappings, as a view over a foreign table does. */
static Inquiry
inquiry_for(InquiryKind kind, const Question *question)
{
	return (Inquiry){
		.kind = kind,
		.question = *question,
		.role = question->monitor != NULL ? question->stream->owner : GetUserId(),
		.timeout = node_timeout_milliseconds / 1000.0,
		.may_be_partial = on_missing_node == MISSING_NODE_PARTIAL,
	};
}

/* With no reading sure to belong, the error is 1, and stays near 1 whatever is merged in. */
static void
void_certificate(Sketch *sketch)
{
	sketch_add_loss(sketch, (SketchLoss){.extra = sketch_count(sketch) - sketch_loss(sketch).extra,
										 .missing = SKETCH_UNKNOWN_READINGS});
}

static Answer
answer_with_nodes(const Question *question, List *nodes)
{
	Inquiry	 inquiry = inquiry_for(question->monitor ? INQUIRY_MONITOR : INQUIRY_SKETCH, question);
	Findings findings = inquire(&inquiry, nodes);
	Sketch	*sketch = map_sketch(findings.sketches, &(MapKey){0});

	if (findings.missing_shards != NIL)
		void_certificate(sketch);
	return (Answer){findings.period, sketch, findings.missing_shards, findings.narrowing};
}

static SketchMap *
answer_by_cell_with_nodes(const Question *question, List *nodes)
{
	Inquiry	 inquiry = inquiry_for(INQUIRY_BY_CELL, question);
	Findings findings = inquire(&inquiry, nodes);

	warn_if_narrowed(question->stream, findings.narrowing);
	if (findings.missing_shards != NIL)
	{
		MapEntry **cells = map_sorted(findings.sketches);

		for (size_t i = 0; i < map_size(findings.sketches); i++)
			void_certificate(cells[i]->sketch);
	}
	return findings.sketches;
}

void
check_new_node(const Stream *stream, StreamNode *node)
{
	Question question = {.stream = stream, .bound = 1, .deadline = NO_DEADLINE};
	Inquiry	 inquiry = inquiry_for(INQUIRY_CHECK, &question);

	inquire(&inquiry, list_make1(node));
}

Answer
answer_question(const Question *question)
{
	List *nodes = stream_nodes(question->stream);

	if (nodes != NIL)
		return answer_with_nodes(question, nodes);
	return (Answer){.period = retained_period(question->stream, question->period),
					.sketch = map_sketch(answer_locally(question), &(MapKey){0})};
}

SketchMap *
answer_by_cell(const Question *question)
{
	List *nodes = stream_nodes(question->stream);

	return nodes == NIL ? answer_locally(question) : answer_by_cell_with_nodes(question, nodes);
}

void
answer_steps(const Question *question, Times steps, StepVisitor visit, void *context)
{
	Asking		 *asking = asking_begin(question);
	MemoryContext per_step =
		AllocSetContextCreate(CurrentMemoryContext, "sqm step", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(per_step);

	if (stream_nodes(question->stream) != NIL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a stream with nodes cannot be asked this"));
	for (const Period *step = steps.periods; step < steps.periods + steps.count; step++)
	{
		visit(context, &(StepAnswer){retained_period(question->stream, *step),
									 asking_period(asking, *step), NIL});
		MemoryContextReset(per_step);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(per_step);
}
