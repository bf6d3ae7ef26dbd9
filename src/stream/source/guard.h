/* Running what may fail on a particular row, without failing the statement. */
#ifndef SQM_STREAM_GUARD_H
#define SQM_STREAM_GUARD_H

/*
 * Run the step as a role, in a subtransaction. Returns its error, or NULL.
 * Cancels, and faults that lie with the server rather than the data, go through.
 */
extern ErrorData *run_guarded(Oid role, void (*step)(void *), void *argument);

/* Whether an error tells of a missing object or right, and so nothing of the row. */
extern bool is_fault_of_definition(const ErrorData *error);

/*
 * For a step that only computes, and so holds nothing that a rollback would have
 * to release. False if the data made it fail. This costs a tenth as much.
 */
extern bool run_computation(void (*step)(void *), void *argument);

#endif
