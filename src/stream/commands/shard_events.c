/* A shard has a stream from when Citus creates the marker on it until that is dropped. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "api/arguments.h"
#include "stream/commands/commands.h"

Stream *
checked_definition(const char *definition, SourceColumns *columns)
{
	Stream *stream = stream_from_definition(definition, columns);

	check_unit_window(DatumGetIntervalP(microseconds_to_interval(stream->unit_window)));
	sketch_check_epsilon(stream->epsilon);
	check_ageing(stream->seal_after, stream->coarsen_after, stream->retention, stream->coarsen_to,
				 stream->unit_window);
	check_detail_age(stream->detail_for, "detail_for");
	return stream;
}

/* The numbers in a marker's name. False if it is not on a shard. */
static bool
parse_marker(const char *name, int64 *parent, int64 *shard)
{
	char *end;

	*parent = strtoi64(name + strlen(MARKER_PREFIX), &end, 10);
	*shard = citus_name_suffix(end);
	return *shard >= 0;
}

static Arity
arity_of(const SourceColumns *columns)
{
	Arity arity = {0, 0};

	while (arity.measures < MAX_MEASURES && columns->names[measure_column(arity.measures)] != NULL)
		arity.measures++;
	while (arity.dimensions < MAX_DIMENSIONS &&
		   columns->names[dimension_column(arity.dimensions)] != NULL)
		arity.dimensions++;
	return arity;
}

/* Version 0.1.0 gave a stream without a label one dimension. */
static void
check_columns(const Stream *stream, const SourceColumns *columns)
{
	Arity named = arity_of(columns);

	if (named.measures == 0 || named.measures != stream->arity.measures ||
		(named.dimensions != stream->arity.dimensions && stream->arity.dimensions != 1) ||
		named.dimensions > stream->arity.dimensions || columns->names[COLUMN_TIME] == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the definition of a shard's stream must name each of its columns"));
	check_source_columns(stream->source, columns->names, stream->timezone);
	check_grid(stream->cell_size, stream->srid);
}

/* A dump of the coordinator has no shards, so it must have no view over one. */
static void
hide_from_dumps(Oid view)
{
	if (catalog_sql("SELECT FROM pg_dist_local_group WHERE groupid = 0", NULL, 0) != NIL)
		view_sql(extension_owner(),
				 psprintf("ALTER VIEW %s SET SCHEMA pg_catalog", qualified_relation_name(view)));
}

static void
create_shard_stream(Oid table, int64 parent, int64 shard, const char *definition)
{
	SourceColumns columns;
	Stream		 *stream = checked_definition(definition, &columns);
	Stream		 *stored;
	char		 *former_trigger =
		psprintf(TRUNCATE_TRIGGER_PREFIX "%lld_%lld", (long long) parent, (long long) shard);

	stream->id = shard_stream_id(parent, shard);
	stream->name = shard_stream_name(stream->name, shard);
	stream->source = table;
	check_columns(stream, &columns);
	stream->definition_view = definition_view_create(stream->id, relation_owner(table), table,
													 columns.names, columns.filter);
	hide_from_dumps(stream->definition_view);
	stream_insert(stream, DatumGetIntervalP(microseconds_to_interval(stream->unit_window)));
	shard_stream_link(stream, parent, shard);
	stored = stream_by_id(stream->id);
	follow_relations(stored, FOLLOW_NEW_SOURCE);

	/* Citus copies a trigger on TRUNCATE to the shards of a table, and never drops it there. */
	citus_drop_trigger(table, former_trigger);
}

static void
take_marker(const CreateTrigStmt *command)
{
	Oid		  table = RangeVarGetRelid(command->relation, NoLock, false);
	int64	  parent;
	int64	  shard;
	SavedRole saved;

	if (!parse_marker(command->trigname, &parent, &shard))
		return;
	if (!has_privs_of_role(GetUserId(), relation_owner(table)))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(table));
	if (list_length(command->args) != 1 || citus_name_suffix(get_rel_name(table)) != shard)
		ereport(ERROR, errcode(ERRCODE_RESERVED_NAME),
				errmsg("trigger name \"%s\" is reserved for the shards of a stream's source",
					   command->trigname));
	saved = role_assume(relation_owner(table));
	PushActiveSnapshot(fresh_snapshot());
	create_shard_stream(table, parent, shard, strVal(linitial(command->args)));
	PopActiveSnapshot();
	role_restore(saved);
}

static bool
has_prefix(const char *name, const char *prefix)
{
	return strncmp(name, prefix, strlen(prefix)) == 0;
}

static void
follow_new_trigger(const CreateTrigStmt *command)
{
	bool is_marker = has_prefix(command->trigname, MARKER_PREFIX);

	/*
	 * Citus is about to refuse one that a dump brings to a table that is distributed by now. A dump
	 * can also have a coordinator's own shards, which are plain tables and get no stream.
	 */
	if ((is_marker || has_prefix(command->trigname, STORE_GUARD_PREFIX)) && session_loads_dump())
		allow_triggers_until_commit();
	else if (is_marker)
		take_marker(command);
}

void
follow_citus_command(const Node *command)
{
	if (!citus_is_installed() || extension_awaits_update())
		return;
	if (IsA(command, CreateTrigStmt))
		follow_new_trigger((const CreateTrigStmt *) command);
	else if (IsA(command, GrantStmt) ||
			 (IsA(command, CreateStmt) &&
			  has_prefix(((const CreateStmt *) command)->relation->relname, STORE_TABLE_PREFIX)))
	{
		PushActiveSnapshot(fresh_snapshot());
		store_tables_guard();
		PopActiveSnapshot();
	}
}

/* What the transaction has captured may be for sealed windows, which the coordinator takes back. */
static void
drop_shard_stream(const Stream *stream)
{
	if (OidIsValid(stream->definition_view) && OidIsValid(find_shard_store(stream->id)))
		flush_captured(stream);
	forget_stream(stream->id);
	if (OidIsValid(stream->definition_view))
		view_sql(extension_owner(),
				 psprintf("DROP VIEW %s", qualified_relation_name(stream->definition_view)));
}

void
follow_citus_drops(void)
{
	if (extension_awaits_update())
		return;
	foreach_ptr (const Touched, touched, streams_touched(TOUCH_STORE_DROPPED))
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("stream \"%s\" keeps the readings of its shards in the dropped table",
					   touched->name),
				errhint("Detach it first with sqm_set_source, or call sqm_drop_stream."));
	foreach_ptr (const Touched, touched, streams_touched(TOUCH_MARKER_DROPPED))
	{
		PushActiveSnapshot(fresh_snapshot());
		drop_shard_stream(stream_by_id(touched->id));
		PopActiveSnapshot();
	}
}
