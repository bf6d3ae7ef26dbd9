/* A stream's measures and dimensions as users name them, and their labels as JSON. */
#ifndef SQM_STREAM_SOURCE_FIELDS_H
#define SQM_STREAM_SOURCE_FIELDS_H

#include "utils/jsonb.h"

#include "stream/catalog/catalog.h"

typedef struct Dimension
{
	char	 *name;
	LabelKind kind;
	Oid		  type; /* text if the stream has no source */
	int32	  typmod;
	Oid		  collation;
} Dimension;

/* A stream that is fed by sqm_ingest has "value" and "label". */
typedef struct Fields
{
	const Stream *stream;
	Arity		  arity;
	char		 *measures[MAX_MEASURES];
	Dimension	  dimensions[MAX_DIMENSIONS];
} Fields;

extern Fields *stream_fields(const Stream *stream);

/* Refuse a snapshot from before an enum's label was renamed. That can happen during a read, so call
 * it afterwards. */
extern void fields_check_labels(const Fields *fields);

/* Each of these refuses what the stream does not have. The measure may be NULL if there is one. */
extern int	fields_measure(const Fields *fields, const char *name);
extern int	fields_dimension(const Fields *fields, const char *name, const char *argument);
extern void fields_add_matches(const Fields *fields, Jsonb *matching, Criteria *criteria);

/* The jsonb of the grouped dimensions of some stored tags. */
extern Datum fields_key(const Fields *fields, bits8 group_by, Label tags);

#endif
