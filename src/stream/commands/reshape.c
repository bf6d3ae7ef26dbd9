/* CALL sqm_reshape_stream(): the switch to a new shape, and the maintenance that fills it. */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "tcop/utility.h"

#include "api/arguments.h"
#include "stream/commands/commands.h"
#include "stream/maintain/reshape.h"

enum
{
	ARG_NAME,
	ARG_CELL_SIZE,
	ARG_UNIT_WINDOW,
	ARG_EPSILON,
	ARG_MEASURES,
	ARG_DIMENSIONS,
};

static Shape
shape_argument(FunctionCallInfo fcinfo, const Stream *stream)
{
	Shape shape = {.has_measures = !PG_ARGISNULL(ARG_MEASURES),
				   .has_dimensions = !PG_ARGISNULL(ARG_DIMENSIONS)};

	if (!PG_ARGISNULL(ARG_CELL_SIZE))
		check_grid(shape.cell_size = PG_GETARG_FLOAT8(ARG_CELL_SIZE), stream->srid);
	if (!PG_ARGISNULL(ARG_UNIT_WINDOW))
		check_unit_window(shape.unit_window = PG_GETARG_INTERVAL_P(ARG_UNIT_WINDOW));
	if (!PG_ARGISNULL(ARG_EPSILON))
		sketch_check_epsilon(shape.epsilon = PG_GETARG_FLOAT8(ARG_EPSILON));
	if (shape.has_measures)
		shape.arity.measures =
			take_field_names(PG_GETARG_ARRAYTYPE_P(ARG_MEASURES), true, shape.columns);
	if (shape.has_dimensions)
		shape.arity.dimensions =
			take_field_names(PG_GETARG_ARRAYTYPE_P(ARG_DIMENSIONS), false, shape.columns);
	return shape;
}

/* It goes by the stream's id, since the definition view may be replaced. An abort releases it. */
static LOCKTAG
take_reshape_lock(const Stream *stream, bool across_commits)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, MyDatabaseId, monitors_table(), (uint32) stream->id,
					   (uint16) (stream->id >> 32));
	if (LockAcquire(&tag, ExclusiveLock, across_commits, true) == LOCKACQUIRE_NOT_AVAIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("stream \"%s\" is already being reshaped", stream->name),
				errhint("sqm_progress shows how far that has come."));
	return tag;
}

static void
catch_up(const Stream *stream, bool may_commit)
{
	ErrorData *error = finish_step(stream->id, STEP_MAINTENANCE, may_commit, true);

	if (may_commit)
		start_read_committed();
	if (error != NULL)
		ReThrowError(error);
}

static bool
has_unconverted_history(const Stream *stream)
{
	foreach_ptr (const FormerShape, shape, former_shapes(stream))
		if (shape->converted_before != AFTER_ALL_WINDOWS)
			return true;
	return false;
}

/*
 * Conversion compares one former shape with the source, so an earlier reshape must be finished.
 * Otherwise one step will do, which lets the checks see the readings that were pending.
 */
static void
prepare(const Stream *stream, bool is_unfinished, bool may_commit)
{
	if (is_unfinished)
	{
		catch_up(stream, may_commit);
		return;
	}
	if (may_commit)
		start_read_committed();
	attempt_step(stream->id, STEP_MAINTENANCE, false);
	if (may_commit)
		start_read_committed();
}

PG_FUNCTION_INFO_V1(sqm_reshape_stream);

Datum
sqm_reshape_stream(PG_FUNCTION_ARGS)
{
	bool	may_commit = call_may_commit(fcinfo);
	Stream *stream;
	Shape	shape;
	LOCKTAG lock;
	bool	is_new;
	bool	is_unfinished;

	PreventCommandIfReadOnly("sqm_reshape_stream()");
	if (!may_commit)
		require_read_committed();

	/* What is allocated from here on outlives the commits. */
	SPI_connect_ext(may_commit ? SPI_OPT_NONATOMIC : 0);
	PushActiveSnapshot(GetTransactionSnapshot());
	stream = stream_argument(fcinfo, ARG_NAME, "name");
	stream_check_owner(stream);
	shape = shape_argument(fcinfo, stream);
	if (!may_commit)
		flush_captured(stream);
	PopActiveSnapshot();

	lock = take_reshape_lock(stream, may_commit);
	PushActiveSnapshot(fresh_snapshot());
	stream = stream_must_exist(stream_by_id(stream->id), stream->name);
	is_new = shape_check(stream, &shape);
	is_unfinished = has_unconverted_history(stream);
	PopActiveSnapshot();

	if (is_new)
	{
		prepare(stream, is_unfinished, may_commit);
		PushActiveSnapshot(GetTransactionSnapshot());
		switch_shape(stream, &shape);
		PopActiveSnapshot();
	}
	catch_up(stream, may_commit);

	if (may_commit)
		LockRelease(&lock, ExclusiveLock, true);
	SPI_finish();
	PG_RETURN_VOID();
}
