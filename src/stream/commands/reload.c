/* sqm_reload: replacing a period, sealed or not, with what the source holds now. */
#include "postgres.h"

#include "api/arguments.h"
#include "stream/commands/commands.h"

static WindowRange
leaves_to_reload(const Stream *stream, Period period)
{
	WindowRange windows = stream_windows(stream, period);

	if (period.start >= period.end)
		return NO_WINDOWS;
	if (windows.end <= stream->expired_before)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("during must end after %s, before which stream \"%s\" has expired",
					   timestamptz_to_str(stream_window_start(stream, stream->expired_before)),
					   stream->name));
	return stream_leaves(stream, range_intersection(windows, windows_from(stream->expired_before)));
}

PG_FUNCTION_INFO_V1(sqm_reload);

Datum
sqm_reload(PG_FUNCTION_ARGS)
{
	Period		period = period_argument(fcinfo, 1, "during");
	bool		force = DatumGetBool(required_argument(fcinfo, 2, "force"));
	Stream	   *stream = lock_own_stream(fcinfo, "stream", STREAM_MAINTAIN_LOCK);
	WindowRange leaves = leaves_to_reload(stream, period);
	Reloaded	reloaded = {.first_emptied = AFTER_ALL_WINDOWS};

	if (!OidIsValid(stream->source))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("stream \"%s\" has no source to reload from", stream->name),
				errhint("A detached stream gets one from sqm_set_source."));
	if (!range_is_empty(leaves))
		reloaded = stream_is_distributed(stream)
					   ? reload_distributed(stream, leaves_in_all_shapes(stream, leaves), force)
					   : reload_leaves(stream, leaves, force);
	if (reloaded.first_emptied != AFTER_ALL_WINDOWS && !force)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the source of stream \"%s\" has no row left in the window at %s", stream->name,
				   timestamptz_to_str(stream_window_start(stream, reloaded.first_emptied))),
			errdetail("Reloading would lose the readings that the stream holds there."),
			errhint("Load the rows first or narrow the period. To lose them, pass force => true."));
	if (reloaded.readings < reloaded.former_readings && !force)
		ereport(
			WARNING,
			errmsg("stream \"%s\" had %lld readings in that period, and its source has only %lld",
				   stream->name, (long long) reloaded.former_readings,
				   (long long) reloaded.readings));
	PG_RETURN_INT64(reloaded.readings);
}
