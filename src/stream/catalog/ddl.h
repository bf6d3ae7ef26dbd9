/* For event triggers: the streams that the running command has touched, by the latest snapshot. */
#ifndef SQM_STREAM_CATALOG_DDL_H
#define SQM_STREAM_CATALOG_DDL_H

#include "nodes/pg_list.h"

typedef enum Touch
{
	TOUCH_ALTERED,		   /* a source relation, or a table that has become its child */
	TOUCH_RELATION,		   /* a source relation; one for each */
	TOUCH_DESCENDANT,	   /* the same, or one under the table that was altered */
	TOUCH_SCHEMA,		   /* a source relation in the schema of the table that was made */
	TOUCH_LABEL_TYPE,	   /* the type of its label */
	TOUCH_FORMER_NAME,	   /* another table has taken a name that its source had */
	TOUCH_NEW_PARENT,	   /* a parent of its source, which no stream follows */
	TOUCH_VIEW_DROPPED,	   /* its definition view, for whatever reason */
	TOUCH_VIEW_TARGETED,   /* the same, where the command named it */
	TOUCH_MONITOR_DROPPED, /* "id" is the monitor's */
	TOUCH_RELATION_DROPPED,
	TOUCH_TRIGGER_DROPPED,
	TOUCH_MARKER_DROPPED, /* of a shard's stream */
	TOUCH_STORE_DROPPED,
} Touch;

typedef struct Touched
{
	int64 id;
	char *name;
	Oid	  relation; /* where the kind names one */
	Oid	  source;	/* where that is another table than the stream's */
} Touched;

/* In order of name. */
extern List *streams_touched(Touch touch);

#endif
