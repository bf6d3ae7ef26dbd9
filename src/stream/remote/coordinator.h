/* Answers that cover a stream and its nodes. A node may have nodes of its own. */
#ifndef SQM_STREAM_REMOTE_COORDINATOR_H
#define SQM_STREAM_REMOTE_COORDINATOR_H

#include "stream/remote/settings.h"
#include "stream/read/read.h"

/* The same as read/answer.h gives, over the stream's nodes too, with this session's settings. */
extern Answer answer_question(const Question *question);

typedef struct StepAnswer
{
	Period	   asked;
	Period	   period;	 /* the step's, less what has expired */
	SketchMap *sketches; /* as asking_period() keys them */
	List	  *missing_nodes;
} StepAnswer;

extern StepAnswer answer_by_cell(const Question *question);

/* For a question with a spill: visit the step's sketches in order, once. */
extern void step_drain(const Question *question, const StepAnswer *answer, ResultVisitor visit,
					   void *context);

/* It runs in a memory context that is reset after each step. */
typedef void (*StepVisitor)(void *context, const StepAnswer *answer);

/*
 * Answer a question for each of some periods in turn, in place of its own. Nodes are asked once for
 * all of them. If some are missing, every sketch has an error of 1, and a visitor that finds none
 * must still say so.
 */
extern void answer_steps(const Question *question, Times steps, StepVisitor visit, void *context);

/* The one sketch of a question that has no groups, squares or slots. */
extern Sketch *step_sketch(const Stream *stream, const StepAnswer *answer);

/* As region_sketches(), but where missing nodes leave nothing, one that says so. */
extern List *step_region_sketches(const Stream *stream, const StepAnswer *answer,
								  const SketchMap *by_slot, const GroupRegion *region);

/* The key of one of those. That of a sketch which only says that nothing is known is empty. */
extern Datum region_key(const Fields *fields, const Monitor *group, const MapEntry *entry);

/* It holds nothing, and may lack anything. */
extern Sketch *unknown_sketch(const Stream *stream);

/* Refuse a node that cannot be asked, is laid out otherwise, or leads back to the stream. */
extern void check_new_node(const Stream *stream, StreamNode *node);

/* Refuse to go on unless every shard answers a stream of this shape, as one on 0.1.0 may not. */
extern void check_nodes_take_shape(const Stream *stream);

#endif
