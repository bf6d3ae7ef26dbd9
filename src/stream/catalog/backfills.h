/* Work on a stream that takes several transactions. A row of _sqm_backfills says how far it is. */
#ifndef SQM_STREAM_CATALOG_BACKFILLS_H
#define SQM_STREAM_CATALOG_BACKFILLS_H

#include "stream/catalog/stream.h"

/* As sqm_progress shows them. */
#define TASK_BACKFILL "backfill"
#define TASK_REBUILD "rebuild"
#define TASK_RESHAPE "reshape"

/* What is left to read is in the invalidations, so no answer rests on any of this. */
typedef struct Backfill
{
	const char	*task;
	bool		 lacks_triggers; /* they have yet to be created on some of the source's tables */
	bool		 is_converting;	 /* only the history of a former shape is left */
	const int64 *cuts;			 /* where steps to come begin; NULL until the source is surveyed */
	int			 cut_count;
	int64		 rows_done;
	int64		 rows_total;
} Backfill;

/* NULL if there is none. */
extern Backfill *backfill_find(const Stream *stream);
extern bool		 stream_lacks_triggers(const Stream *stream);

extern void backfill_save(const Stream *stream, const Backfill *backfill);
extern void backfill_delete(const Stream *stream);

#endif
