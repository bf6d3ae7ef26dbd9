/*
 * commands/ holds the SQL commands on streams, and the event triggers. It knows arguments,
 * results and who may call what.
 *
 * Most commands that change a stream go in this order. Drops take their own locks.
 *
 *   1. Check that the caller owns it, and lock the source so that this stays true.
 *   2. Check the arguments, where that can be done before waiting for anyone.
 *   3. stream_lock(), which returns the stream as it is once the lock is held.
 *   4. Push a new snapshot, since the statement's own is older than the wait. Change the
 *      catalog, let maintain/ bring the store into line, and pop the snapshot.
 *
 * A question checks its reader, and hands a Question to remote/coordinator.h, which asks this
 * server and any nodes. events.c says how DDL is followed.
 */
#ifndef SQM_STREAM_COMMANDS_COMMANDS_H
#define SQM_STREAM_COMMANDS_COMMANDS_H

#include "fmgr.h"

#include "stream/maintain/maintain.h"
#include "stream/read/read.h"

/* A square of this level is as wide as half of the grid. */
#define MAX_LEVEL 30

/* owner.c: the second is step 1. The third is steps 1 and 3, for the first argument. */
extern Stream *stream_argument(FunctionCallInfo fcinfo, int position, const char *name);
extern Stream *hold_own_stream(FunctionCallInfo fcinfo, Stream *stream);
extern Stream *lock_own_stream(FunctionCallInfo fcinfo, const char *argument, LOCKMODE mode);

/* Those of which the current user has the owner's rights. */
extern List *owned_streams(const List *streams);

/* drop.c: remove what is stored, if it is still there. The views are the caller's to drop. */
extern void forget_stream(int64 stream_id);
extern void forget_monitor(int64 monitor_id);

/* set_source.c: check a source's columns against the definition view, and take in its rows. */
extern void start_following(Stream *stream, bool backfills);

/* Give a stream, which has no source relations, a new definition view that names no source. */
extern void store_as_detached(Stream *stream, SourceColumns *columns);

/* stream.c: fill in the names of the measures or the dimensions. Returns how many there are. */
extern int take_field_names(ArrayType *array, bool of_measures, char *columns[SOURCE_COLUMNS]);

/* The same for geom_column and x_column, which time_column and y_column follow. */
extern void take_place_and_time(FunctionCallInfo fcinfo, int geom_column, int x_column,
								char *columns[SOURCE_COLUMNS]);

/* maintain.c, for procedures. The last does a step of upkeep to its end, and returns any error. */
extern bool		  call_may_commit(FunctionCallInfo fcinfo);
extern void		  start_read_committed(void);
extern ErrorData *finish_step(int64 stream_id, UpkeepStep step, bool may_commit, bool even_if_idle);

/* rescue.c */
extern void rescue_register_hook(void);

/* Before a table is dropped, read what is dirty from it, if that can be done. */
extern void rescue_prepare(Oid table);

/* Detach the stream under a new name. False if it has no sealed history to keep. */
extern bool rescue_stream(Stream *stream);

/* shard_events.c: the second and third are for the event triggers. */
extern Stream *checked_definition(const char *definition, SourceColumns *columns);
extern void	   follow_citus_command(const Node *command);
extern void	   follow_citus_drops(void);

/* citus_conversion.c: call the second at ddl_command_end, before the command is followed. */
extern void citus_register_hooks(void);
extern void notice_citus_conversion(const Node *command);
extern void allow_triggers_until_commit(void);

/* monitor.c: the parts of creating a monitor that a group shares. */
extern void take_monitor_settings(FunctionCallInfo fcinfo, int span, int phis, int bound,
								  const Stream *stream, Monitor *monitor);
extern Oid	create_monitor(Stream *stream, Monitor *monitor, const RegionTable *regions);

/* read_monitor.c: it checks the reader, and that the first argument names the right kind. */
extern Monitor *readable_monitor(FunctionCallInfo fcinfo, bool is_group);

/* query.c and sketches.c: parts of a question, from the arguments at some positions. 0 is none. */
extern void		take_effort(FunctionCallInfo fcinfo, int bound, int deadline, double started,
							Question *question);
extern Criteria criteria_argument(FunctionCallInfo fcinfo, const Fields *fields, int measure,
								  int group_by, int matching);
extern Times steps_argument(FunctionCallInfo fcinfo, const Question *question, int step, int zone);

/* criteria_argument(), for a caller who must have the right to read those columns. */
extern Criteria readable_criteria(FunctionCallInfo fcinfo, const Stream *stream, int measure,
								  int group_by, int matching);

/* results.c */
extern Period period_argument(FunctionCallInfo fcinfo, int position, const char *name);
extern Times  periods_argument(FunctionCallInfo fcinfo, int position);
extern Datum  period_to_range(Period period);
extern Datum  square_polygon(const Stream *stream, int level, CellId square);

/* NULL if the answer has no readings and lacks none. */
extern NullableDatum answer_sketch(const Answer *answer);

/* One row of sqm_answer for each phi. Unless the key is 0, it goes first in each. */
extern void return_answer_rows(FunctionCallInfo fcinfo, Datum key, const Answer *answer,
							   const double *phis, int count, double bound);

/* Add a row to the result of a function that has called InitMaterializedSRF(). */
extern void return_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls);

#endif
