/*
 * Criteria between servers, whose streams may have their columns in different orders. They travel
 * as a JSON array of [clause, the asker's number for the column, a name or a label].
 */
#ifndef SQM_STREAM_REMOTE_NAMING_H
#define SQM_STREAM_REMOTE_NAMING_H

#include "stream/read/read.h"

/*
 * What the first asker calls this stream's columns. NULL stands for a stream's first, which is
 * what the released functions mean, and all that a stream without a source can mean.
 */
typedef struct Naming
{
	char *measure;
	char *dimensions[MAX_DIMENSIONS];
	int	  key_order[MAX_DIMENSIONS]; /* the grouped dimensions, as the nearest asker has them */
	int	  key_length;
} Naming;

extern Naming naming_of(const Stream *stream, const Criteria *criteria);
extern char	 *criteria_to_json(const Criteria *criteria, const Naming *naming);

/* It refuses a column that the stream lacks, and checks no rights. */
extern Criteria criteria_from_json(const Stream *stream, const char *json, Naming *naming);

/* A group's stored tags as a JSON array of labels, and a list of those back as an array of tags. */
extern void	  append_key(StringInfo json, const Stream *stream, const Naming *naming, Label tags);
extern Label *keys_from_json(const Stream *stream, bits8 group_by, const char *json, size_t *count);

/* A string, or null. */
extern void append_json_label(StringInfo json, Label label);

#endif
