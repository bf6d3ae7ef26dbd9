/* Running what may fail on a particular row, without failing the statement. */
#ifndef SQM_STREAM_GUARD_H
#define SQM_STREAM_GUARD_H

/*
 * Run the step as a role, in a subtransaction. False if it raised an error.
 * Cancels, and faults that lie with the server rather than the data, go through.
 */
extern bool run_guarded(Oid role, void (*step)(void *), void *argument);

/*
 * The same for a step that only computes, and so holds nothing that a rollback
 * would have to release. This costs a tenth as much.
 */
extern bool run_computation(void (*step)(void *), void *argument);

#endif
