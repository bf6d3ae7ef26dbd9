/* Running what may fail on a particular row, without failing the statement. */
#ifndef SQM_STREAM_SOURCE_GUARD_H
#define SQM_STREAM_SOURCE_GUARD_H

#include "nodes/nodes.h"

/*
 * Run the step as a role, in a subtransaction. Returns its error, or NULL.
 * Cancels, and faults that lie with the server rather than the data, go through.
 */
extern ErrorData *run_guarded(Oid role, void (*step)(void *), void *argument);
extern ErrorData *run_guarded_as_caller(void (*step)(void *), void *argument);

/* Whether an error tells of a missing object or right, and so nothing of the row. */
extern bool is_fault_of_definition(const ErrorData *error);

/* Whether an error of ST_Transform is surely the point's, and not the projection's. */
extern bool is_fault_of_point(const ErrorData *error);

/*
 * For a step that only computes, and so holds nothing that a rollback would have
 * to release. False if the data made it fail. This costs a tenth as much.
 *
 * Catching an error with no subtransaction is safe only then: an abort exists to free locks,
 * pins, snapshots and SPI connections, and such a step takes none. Its memory is the caller's.
 * The one step is ST_Transform with a projection that a guarded call has already loaded, so it
 * reads no table. Any error but one about data, a cancel too, is thrown again.
 * regress/stream_skipped fails such transforms on each version, where a leak would warn at commit.
 */
extern bool run_computation(void (*step)(void *), void *argument);

/* Whether check_functions_in_node() shows all the code that one node of an expression runs. */
extern bool runs_only_its_functions(const Node *node);

#endif
