/* Answers that cover a stream and its nodes. A node may have nodes of its own. */
#ifndef SQM_STREAM_REMOTE_COORDINATOR_H
#define SQM_STREAM_REMOTE_COORDINATOR_H

#include "lib/stringinfo.h"

#include "stream/remote/settings.h"
#include "stream/read/read.h"

typedef enum InquiryKind
{
	INQUIRY_SKETCH,
	INQUIRY_MONITOR, /* a sketch, from a monitor of the same region and label if there is one */
	INQUIRY_BY_CELL,
	INQUIRY_CHECK, /* no readings: only whether the layouts agree, and that there is no cycle */
} InquiryKind;

/* What travels for each kind. The list ends in NULL. */
extern const char *const inquiry_kinds[];

/*
 * Follows the kind if the region is not in the grid's SRID. A node of 0.1.0 would move only
 * the region's vertices. It knows no such kind, so it refuses, and quotes these words.
 */
#define OWN_SRID_SUFFIX " in the region's own SRID, which needs sqm 0.2.0 on the node"

/* An identity tells one stream of one running server from all others. */
#define STREAM_IDENTITY_BYTES 8

typedef struct Inquiry
{
	InquiryKind kind;
	Question	question;
	Oid			role;	 /* whose user mappings are used */
	double		timeout; /* in seconds */
	bool		may_be_partial;
	StringInfo	askers; /* the identities of the streams that wait for this answer */
} Inquiry;

typedef struct Findings
{
	Period	   period;
	SketchMap *sketches; /* by cell, or one with a key of zeroes */
	List	  *missing_shards;
	StringInfo sources; /* the identities of the streams whose readings it holds */
	Narrowing  narrowing;
} Findings;

extern Findings inquire(const Inquiry *inquiry, List *nodes);

/* The same as read/answer.h gives, over the stream's nodes too, with this session's settings. */
extern Answer	  answer_question(const Question *question);
extern SketchMap *answer_by_cell(const Question *question);

typedef struct StepAnswer
{
	Period	   period;	 /* the step's, less what has expired */
	SketchMap *sketches; /* as asking_period() keys them */
	List	  *missing_nodes;
} StepAnswer;

/* It runs in a memory context that is reset after each step. */
typedef void (*StepVisitor)(void *context, const StepAnswer *answer);

/* Answer a question for each of some periods in turn, in place of its own. */
extern void answer_steps(const Question *question, Times steps, StepVisitor visit, void *context);

/* Refuse a node that cannot be asked, is laid out otherwise, or leads back to the stream. */
extern void check_new_node(const Stream *stream, StreamNode *node);

#endif
