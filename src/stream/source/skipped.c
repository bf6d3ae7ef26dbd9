/* Telling users of rows that give no reading. */
#include "postgres.h"

#include "stream/source/layout.h"
#include "stream/source/skipped.h"

static const char *
cause_text(const Stream *stream, SkipCause cause)
{
	switch (cause)
	{
		case SKIP_FILTER_ERROR:
			return "the filter raises an error";
		case SKIP_NULL_VALUE:
			return "the value is NULL";
		case SKIP_NO_TIME:
			return "the time is NULL, infinite or out of range";
		case SKIP_NO_POSITION:
			return "the position is NULL or empty";
		case SKIP_NOT_A_POINT:
			return "the geometry is not a point";
		case SKIP_NO_TRANSFORM:
			return psprintf("the position cannot be transformed to SRID %d", stream->srid);
		case SKIP_OFF_GRID:
			return "the position is off the grid";
		case SKIP_LONG_LABEL:
			return psprintf("the label is longer than %d bytes", LABEL_MAX_BYTES);
	}
	pg_unreachable();
}

/* NULL where the cause says it all. */
static const char *
cause_hint(const Stream *stream, SkipCause cause)
{
	if (cause == SKIP_OFF_GRID)
		return psprintf("With a cell_size of %g, coordinates must be finite and within %g of zero.",
						stream->cell_size, stream->cell_size * GRID_MAX_INDEX);
	if (cause == SKIP_NO_TRANSFORM && stream_layout(stream)->names[COLUMN_GEOM] == NULL)
		return "x_column and y_column are longitude and latitude, unless srid is 0. For projected "
			   "coordinates, use srid => 0 or a geometry column.";
	return NULL;
}

void
warn_of_skipped_rows(const Stream *stream, const int64 rows[SKIP_CAUSES])
{
	for (SkipCause cause = 0; cause < SKIP_CAUSES; cause++)
	{
		const char *hint;

		if (rows[cause] == 0 || cause == SKIP_NULL_VALUE)
			continue;
		hint = cause_hint(stream, cause);
		ereport(WARNING, errcode(ERRCODE_WARNING),
				errmsg("stream \"%s\" skipped %lld %s: %s", stream->name, (long long) rows[cause],
					   rows[cause] == 1 ? "row" : "rows", cause_text(stream, cause)),
				hint != NULL ? errhint("%s", hint) : 0);
	}
}
