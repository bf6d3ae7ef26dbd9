/* Work whose failure must not end the transaction. */
#ifndef SQM_STREAM_CATALOG_SUBTRANSACTION_H
#define SQM_STREAM_CATALOG_SUBTRANSACTION_H

/* Run "work" in a subtransaction. Returns its error, or NULL. A cancel is thrown again. */
extern ErrorData *in_subtransaction(void (*work)(void *argument), void *argument);

/* The same, with a new snapshot and scratch memory. */
extern ErrorData *attempt_afresh(void (*work)(const void *argument), const void *argument);

#endif
