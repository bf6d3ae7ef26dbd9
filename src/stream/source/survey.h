/* Cutting long work on a source into steps, each of which is one transaction. */
#ifndef SQM_STREAM_SOURCE_SURVEY_H
#define SQM_STREAM_SOURCE_SURVEY_H

#include "core/storage/dirty.h"
#include "stream/catalog/catalog.h"

/* sqm.step_rows */
extern int step_rows;

extern void survey_define_settings(void);

/*
 * The rows for a step that is like the one given. It is step_rows, unless no index or partition
 * narrows a scan to a step's time: then steps are larger, so that there are few scans.
 */
extern int64 source_step_rows(const Stream *stream, WindowRange step);

typedef struct Survey
{
	int64  rows; /* an estimate, or 0 if the source is too small to need one */
	int64 *cuts; /* the first window of each step but the oldest, in order */
	int	   cut_count;
} Survey;

/* From a sample of the rows in the set's ranges. */
extern Survey source_survey(const Stream *stream, const DirtySet *dirty);

#endif
