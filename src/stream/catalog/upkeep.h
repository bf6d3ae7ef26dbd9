/* What is on record about upkeep: the steps that fail, and whether a worker is wanted. */
#ifndef SQM_STREAM_CATALOG_UPKEEP_H
#define SQM_STREAM_CATALOG_UPKEEP_H

/* The error is NULL after a success. True if that changed the record: a repeat writes nothing. */
extern bool failure_record(int64 stream_id, const char *step, const ErrorData *error);

/* NULL withdraws the request. */
extern void worker_request(const char *requested_by);
extern bool worker_is_requested(void);
extern bool worker_is_running(void);

/* Wait for requests that have yet to commit. */
extern void worker_requests_wait(void);

#endif
