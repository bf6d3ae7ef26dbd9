/* The coordinator's side of maintaining a distributed stream. */
#include "postgres.h"

#include "api/arguments.h"
#include "stream/maintain/shards.h"
#include "stream/remote/message.h"
#include "stream/remote/shard_calls.h"

const char *const shard_tasks[] = {"flush",		  "maintain",		"rebuild",
								   "fill_detail", "forget_skipped", NULL};

/* A shard replies with its flags and the range of its purged windows, and then the hashes of its
 * monitors. */
typedef struct ShardSurvey
{
	int			flags;
	int			shards;
	WindowRange purged;
	SketchMap  *monitors; /* by hash, how many shards have it */
} ShardSurvey;

static ShardCall
owners_call(const Stream *stream, const char *function, const SqlArgument *arguments, int count)
{
	return (ShardCall){function, arguments, count, citus_acting_role(stream->owner)};
}

static ShardSurvey
sum_up(const Stream *stream, List *replies)
{
	ShardSurvey survey = {0, list_length(replies), NO_WINDOWS, map_create(stream->epsilon)};

	foreach_ptr (const ShardReply, reply, replies)
	{
		int			 count;
		const int64 *numbers = int8_elements(DatumGetArrayTypeP(reply->value), "survey", &count);

		survey.flags |= count > 0 ? (int) numbers[0] : SHARD_HAS_NO_STREAM;
		if (count > 2)
			survey.purged = range_span(survey.purged, (WindowRange){numbers[1], numbers[2]});
		for (int i = 3; i < count; i++)
			map_entry(survey.monitors, &(MapKey){.window = numbers[i]})->count++;
	}
	return survey;
}

static ShardCall
survey_call(const Stream *stream, const SqlArgument *patience)
{
	return owners_call(stream, "_sqm_shard_survey", patience, 1);
}

int
shards_survey(const Stream *stream, Patience patience)
{
	SqlArgument argument = SQL_INT4(patience);
	ShardCall	call = survey_call(stream, &argument);

	return sum_up(stream, shards_ask(stream, &call)).flags;
}

/* The hashes of the monitors that all shards have. */
static size_t
known_hashes(const ShardSurvey *survey, Datum **hashes)
{
	MapEntry **entries = map_sorted(survey->monitors);
	size_t	   count = 0;

	*hashes = HOST_ARRAY(Datum, map_size(survey->monitors));
	for (size_t i = 0; i < map_size(survey->monitors); i++)
		if (entries[i]->count == survey->shards)
			(*hashes)[count++] = Int64GetDatum(entries[i]->key.window);
	return count;
}

/* A shard with no state row has no monitors, and needs none while it has no rows. */
bool
shards_need_maintenance(const Stream *stream)
{
	SqlArgument argument = SQL_INT4(WAIT_NOT);
	ShardCall	call = survey_call(stream, &argument);
	bool		lacking;
	ShardSurvey survey = sum_up(stream, shards_call(stream, &call, &lacking));
	List	   *wanted = monitor_hashes(stream);

	if (survey.flags != 0 || (lacking && shards_survey(stream, WAIT_NOT) != 0) ||
		!marker_is_current(stream))
		return true;
	foreach_ptr (const SqlRow, row, survey.shards > 0 ? wanted : NIL)
	{
		const MapEntry *had = map_find(survey.monitors, &(MapKey){.window = row_int8(row, "hash")});

		if (had == NULL || had->count < survey.shards)
			return true;
	}
	return (int) map_size(survey.monitors) > list_length(wanted);
}

typedef struct Preparation
{
	SqlArgument known_hashes; /* of the monitors that need not be sent */
	WindowRange purged;		  /* on any shard, or before there were these */
} Preparation;

static Preparation
prepare_shards(const Stream *stream, bool is_sealing)
{
	SqlArgument argument = SQL_INT4(WAIT_NOT);
	ShardCall	call = survey_call(stream, &argument);
	bool		lacking;
	ShardSurvey survey;
	Datum	   *hashes;
	size_t		count;

	shards_begin_writing(stream);
	survey = sum_up(stream, shards_call(stream, &call, &lacking));
	count = known_hashes(&survey, &hashes);
	if (lacking)
		shards_plant_states(stream, is_sealing);
	return (Preparation){array_argument(INT8OID, hashes, lacking ? 0 : count),
						 range_span(survey.purged, purged_windows(stream))};
}

static List *
send_task(const Stream *stream, ShardTask task, int64 sealed_from, WindowRange purged,
		  const char *monitors)
{
	SqlArgument arguments[] = {{TEXTOID, CStringGetTextDatum(stream_definition(stream)), false},
							   SQL_INT8(sealed_from),
							   SQL_INT8(purged.first),
							   SQL_INT8(purged.end),
							   SQL_TEXT(shard_tasks[task]),
							   SQL_TEXT(monitors)};
	ShardCall	call = owners_call(stream, "_sqm_shard_work", arguments, lengthof(arguments));

	return shards_call(stream, &call, NULL);
}

/* A transaction that commits after the survey may have moved rows from one shard to another. */
static void
check_no_more_purged(const Stream *stream, WindowRange told)
{
	SqlArgument argument = SQL_INT4(WAIT_NOT);
	ShardCall	call = survey_call(stream, &argument);
	WindowRange purged = sum_up(stream, shards_call(stream, &call, NULL)).purged;

	if (!range_covers(told, purged))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not take late rows into stream \"%s\" due to a concurrent purge",
					   stream->name),
				errhint("Try again."));
}

void
shards_catch_up(const Stream *stream, ShardTask task, int64 sealed_from)
{
	Preparation prepared = prepare_shards(stream, stream->sealed_before != sealed_from);
	char	   *monitors = monitors_for_shards(stream, prepared.known_hashes);
	bool		has_trusted_late_rows = false;

	foreach_ptr (const ShardReply, reply,
				 send_task(stream, task, sealed_from, prepared.purged, monitors))
	{
		List *parts = string_elements(DatumGetArrayTypeP(reply->value), "reply");

		if (list_length(parts) != WORK_REPLY_LENGTH)
			elog(ERROR, "a shard sent a malformed reply to its task");
		shard_problems_accept(stream, list_nth(parts, WORK_PROBLEMS));
		has_trusted_late_rows |= strcmp(list_nth(parts, WORK_TRUSTED_LATE_ROWS), "t") == 0;
	}
	if (has_trusted_late_rows)
		check_no_more_purged(stream, prepared.purged);
	marker_refresh(stream);
}

void
shards_flush(const Stream *stream)
{
	shards_begin_writing(stream);
	send_task(stream, SHARD_FLUSH, stream->sealed_before, NO_WINDOWS, "[]");
}

/* A shard replies with its two counts, and then each leaf's start, end and flags. */
static void
add_reloaded(Reloaded *all, const ShardReply *reply)
{
	int			 count;
	const int64 *numbers = int8_elements(DatumGetArrayTypeP(reply->value), "reloaded", &count);

	if (count < 2)
		elog(ERROR, "a shard sent no counts of what it reloaded");
	all->readings += numbers[0];
	all->former_readings += numbers[1];
	for (int i = 2; i + 2 < count; i += 3)
		map_entry(all->leaves, &(MapKey){.window = numbers[i], .revises = numbers[i + 1]})->count |=
			numbers[i + 2];
}

static List *
send_reload(const Stream *stream, WindowRange leaves, bool is_forced)
{
	WindowRange purged = prepare_shards(stream, false).purged;
	SqlArgument arguments[] = {{TEXTOID, CStringGetTextDatum(stream_definition(stream)), false},
							   SQL_INT8(stream->sealed_before),
							   SQL_INT8(purged.first),
							   SQL_INT8(purged.end),
							   SQL_INT8(leaves.first),
							   SQL_INT8(leaves.end),
							   SQL_BOOL(is_forced)};
	ShardCall	call = owners_call(stream, "_sqm_shard_reload", arguments, lengthof(arguments));

	return shards_call(stream, &call, NULL);
}

/* A leaf's history may be on one shard and its rows on others, so only all together tell. */
Reloaded
reload_distributed(Stream *stream, WindowRange leaves, bool is_forced)
{
	List	*replies;
	Reloaded all;

	check_source_is_supported(stream);
	PushActiveSnapshot(GetLatestSnapshot());
	replies = send_reload(stream, leaves, is_forced);
	PopActiveSnapshot();
	all = reload_leaves(stream, leaves, is_forced);
	foreach_ptr (const ShardReply, reply, replies)
		add_reloaded(&all, reply);
	all.first_emptied = first_emptied_leaf(stream, all.leaves);
	return all;
}
