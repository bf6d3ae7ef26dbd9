/* Asking one replica of every shard, and what follows when some fail or have forgotten more. */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/varlena.h"

#include "api/arguments.h"
#include "stream/remote/message.h"

#define FAILURES_SHOWN 20

const char *const inquiry_kinds[] = {"sketch", "monitor", "by_cell", "check", NULL};

/* For allocation scoring: a monitor reads a few rollups, and a heat map every cell. */
static const double complexities[] = {
	[INQUIRY_SKETCH] = 0.5,
	[INQUIRY_MONITOR] = 0.2,
	[INQUIRY_BY_CELL] = 0.8,
	[INQUIRY_CHECK] = 0,
};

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

/* The node's own warning does not reach our client, and a heat map has no missing_nodes. */
static List *
shards_missing_below(const Stream *stream, const Call *call)
{
	Datum names = call->reply.values[REPLY_MISSING];
	List *missing;
	List *seen = NIL;
	List *distinct = NIL;

	if (!SplitGUCList(TextDatumGetCString(names), ',', &missing))
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("node \"%s\" sent a malformed list of missing shards",
					   call->answered_by->node->server));
	if (missing != NIL)
		ereport(WARNING, errcode(ERRCODE_CONNECTION_FAILURE),
				errmsg("node \"%s\" of stream \"%s\" has no answer from its own shards: %s",
					   call->answered_by->node->server, stream->name, TextDatumGetCString(names)),
				errhint("The answer is partial."));

	/* An old node lists them for each of its calls. */
	foreach_ptr (char, shard, missing)
		if (!list_member(seen, makeString(shard)))
		{
			seen = lappend(seen, makeString(shard));
			distinct = lappend(distinct, shard);
		}
	return distinct;
}

static Datum
askers_with_this(const Inquiry *inquiry)
{
	const Stream *stream = inquiry->question.stream;
	StringInfo	  askers = identities_with(stream, inquiry->askers);

	if (has_repeated_identity(askers))
		ereport(ERROR, errcode(ERRCODE_INVALID_RECURSION),
				errmsg("nodes form a cycle through stream \"%s\"", stream->name));
	return PointerGetDatum(cstring_to_text_with_len(askers->data, askers->len));
}

/* Rows with the same geometry share a slot, whose readings must not come twice. */
static List *
regions_to_send(const Question *question)
{
	SketchMap *slots = map_create(question->stream->epsilon);
	List	  *regions = NIL;

	foreach_ptr (GroupRegion, region, question->regions)
		if (region->fault == NULL &&
			map_entry(slots, &(MapKey){.cell = region->slot})->count++ == 0)
			regions = lappend(regions, region);
	return regions;
}

static Times
remaining_steps(const Findings *findings)
{
	size_t	count = findings->inquiry->steps.count;
	Period *steps = HOST_ARRAY(Period, count);

	for (size_t i = 0; i < count; i++)
		steps[i] = findings_period(findings, i);
	return (Times){steps, count};
}

static bool
is_within_a_step(Times steps, TimestampTz instant)
{
	for (size_t i = 0; i < steps.count; i++)
		if (steps.periods[i].start < instant && instant < steps.periods[i].end)
			return true;
	return false;
}

static bool
has_time_left(const Findings *findings)
{
	Times steps = findings->inquiry->steps;

	return steps.count > 0 && findings->start < steps.periods[steps.count - 1].end;
}

static TimestampTz
start_of_reply(const Call *call)
{
	return DatumGetTimestampTz(call->reply.values[REPLY_START]);
}

/*
 * A step's answer is of one period, so a node that has forgotten more narrows it for all. Steps
 * that are lost whole are just passed over. Returns the calls that were answered.
 */
static List *
ask_until_agreed(Findings *findings, Message message, List *calls)
{
	const Inquiry *inquiry = findings->inquiry;
	List		  *agreed = NIL;

	while (calls != NIL && has_time_left(findings))
	{
		TimestampTz asked_from = findings->start;
		List	   *answered;
		bool		cuts_step;

		message.steps = remaining_steps(findings);
		exchange(message_request(&message), calls);
		answered = list_concat(agreed, drop_unanswered(inquiry, calls, &findings->missing_shards));
		foreach_ptr (const Call, call, answered)
			if (start_of_reply(call) > findings->start)
			{
				findings->start = start_of_reply(call);
				findings->narrowing = (Narrowing){call->answered_by->node->server, findings->start};
			}
		cuts_step =
			findings->start > asked_from && is_within_a_step(message.steps, findings->start);
		agreed = calls = NIL;
		foreach_ptr (Call, call, answered)
		{
			if (cuts_step && start_of_reply(call) < findings->start)
				calls = lappend(calls, call);
			else
				agreed = lappend(agreed, call);
		}
	}
	return agreed;
}

static void
take_faults(const Question *question, const Call *call)
{
	int			 count;
	const int64 *slots =
		int8_elements(DatumGetArrayTypeP(call->reply.values[REPLY_FAULTY_SLOTS]), "slots", &count);
	SketchMap *faulty = map_create(question->stream->epsilon);
	ErrorData *fault = palloc0(sizeof(ErrorData));

	fault->sqlerrcode = ERRCODE_INVALID_PARAMETER_VALUE;
	fault->message = psprintf("node \"%s\" cannot use it", call->answered_by->node->server);
	for (int i = 0; i < count; i++)
		map_entry(faulty, &(MapKey){.cell = slots[i]});
	foreach_ptr (GroupRegion, region, count > 0 ? question->regions : NIL)
		if (region->fault == NULL && map_find(faulty, &(MapKey){.cell = region->slot}) != NULL)
			region->fault = fault;
}

static void
take_reply(Findings *findings, const Call *call)
{
	const Question *question = &findings->inquiry->question;
	bytea		   *sources = DatumGetByteaPP(call->reply.values[REPLY_SOURCES]);

	if (VARSIZE_ANY_EXHDR(sources) % STREAM_IDENTITY_BYTES != 0)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("node \"%s\" sent a malformed list of sources",
					   call->answered_by->node->server));
	appendBinaryStringInfo(findings->sources, VARDATA_ANY(sources), VARSIZE_ANY_EXHDR(sources));
	findings->missing_shards =
		list_concat(findings->missing_shards, shards_missing_below(question->stream, call));
	findings->replies = lappend(findings->replies, reply_open(findings->inquiry, call));
	if (!call->is_from_old_node)
		take_faults(question, call);
}

static Findings
inquire_of_nodes(const Inquiry *inquiry, List *nodes, TimestampTz start)
{
	const Question *question = &inquiry->question;
	Message			message = {.inquiry = inquiry, .askers = askers_with_this(inquiry)};
	Findings		findings = {.inquiry = inquiry,
								.asking = asking_begin(question),
								.start = start,
								.sources = identities_with(question->stream, NULL)};
	List		   *calls;

	if (nodes == NIL)
		return findings;
	calls = drop_given_up(question->series, plan_calls(inquiry, nodes), &findings.missing_shards);
	message.regions = regions_to_send(question);
	foreach_ptr (const Call, call, ask_until_agreed(&findings, message, calls))
		take_reply(&findings, call);
	if (has_repeated_identity(findings.sources))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("stream \"%s\" reaches the same readings through two shards",
					   question->stream->name),
				errhint("Remove one of the nodes, or add both with the same shard."));
	if (!has_time_left(&findings))
		findings.missing_shards = NIL;
	return findings;
}

/* False, with the findings' start moved on, if the shards have forgotten more since it was set. */
static bool
add_shards(Findings *findings)
{
	const Inquiry *inquiry = findings->inquiry;
	TimestampTz	   asked_from = findings->start;
	List		  *calls =
		ask_shards(&(Message){inquiry, remaining_steps(findings),
							  regions_to_send(&inquiry->question), askers_with_this(inquiry)});

	foreach_ptr (const Call, call, calls)
	{
		findings->start = Max(findings->start, start_of_reply(call));
		take_reply(findings, call);
	}
	return findings->start == asked_from;
}

Findings
inquire(const Inquiry *inquiry, List *nodes)
{
	const Stream *stream = inquiry->question.stream;
	Period		  first = inquiry->steps.count > 0 ? inquiry->steps.periods[0] : ALL_TIME;
	Findings	  findings = {.start = retained_period(stream, first).start};

	do
		findings = inquire_of_nodes(inquiry, nodes, findings.start);
	while (stream_is_distributed(stream) && has_time_left(&findings) && !add_shards(&findings));
	return findings;
}

SketchMap *
findings_take_step(Findings *findings, size_t step)
{
	Period	   period = findings_period(findings, step);
	SketchMap *sketches = asking_period(findings->asking, period);

	foreach_ptr (Reply, reply, findings->replies)
		reply_merge_step(reply, step, period.start < period.end ? sketches : NULL);
	return sketches;
}

/* With _sqm_node_answer, which every version has. */
static void
ask_for_check(const Inquiry *inquiry, Datum askers, List *calls)
{
	const Stream *stream = inquiry->question.stream;
	SqlArgument	  arguments[] = {
		  SQL_FLOAT8(stream->cell_size),
		  SQL_INT8(stream->unit_window),
		  SQL_INT4(stream->srid),
		  {TEXTOID, CStringGetTextDatum(inquiry_kinds[INQUIRY_CHECK]), false},
		  {.is_null = true},
		  {.is_null = true},
		  {.is_null = true},
		  SQL_TIMESTAMPTZ(0),
		  SQL_TIMESTAMPTZ(0),
		  SQL_FLOAT8(1),
		  SQL_FLOAT8(NO_DEADLINE),
		  SQL_FLOAT8(inquiry->timeout),
		  SQL_BOOL(inquiry->may_be_partial),
		  {BYTEAOID, askers, false},
	  };

	exchange(&(Request){.function = "_sqm_node_answer",
						.arguments = arguments,
						.argument_count = lengthof(arguments),
						.result_types = (Oid[]){BYTEAOID, TIMESTAMPTZOID, TIMESTAMPTZOID, TEXTOID,
												BYTEAOID, FLOAT8OID},
						.result_count = 6,
						.timeout = inquiry->timeout},
			 calls);
}

/* Below the new node, one that is down for now is no reason to refuse. A cycle is. */
void
check_nodes(const Inquiry *inquiry, List *nodes)
{
	Datum askers = askers_with_this(inquiry);
	List *calls = plan_calls(inquiry, nodes);

	ask_for_check(inquiry, askers, calls);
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
