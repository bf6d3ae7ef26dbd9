/*
 * The time zone of a timestamp column. PostgreSQL reads an abbreviation by the session's settings,
 * but every session must put a row in the same window. So a stream stores a name that is read by
 * the Default set of abbreviations, and then as a zone, whatever the session.
 */
#ifndef SQM_STREAM_SOURCE_ZONE_H
#define SQM_STREAM_SOURCE_ZONE_H

#include "datatype/timestamp.h"
#include "pgtime.h"

typedef struct Zone
{
	pg_tz	   *rules;		  /* NULL for a fixed offset */
	int			offset;		  /* seconds east of UTC */
	const char *abbreviation; /* if set, the offset is what this meant under the rules */
} Zone;

/* The name to store, so that zone_named() gives what this one means in this session. */
extern const char *zone_pin(const char *name);

/* What AT TIME ZONE means by a name, which must outlive the result. */
extern Zone zone_in_session(const char *name);

/* For a stored name, which must outlive the result. */
extern Zone zone_named(const char *name);

/* As AT TIME ZONE, for a time that local_time_converts(). */
extern TimestampTz zone_instant(const Zone *zone, Timestamp local);

#endif
