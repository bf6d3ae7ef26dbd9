/* A question on its way through a tree of nodes. Every server in the tree does the same with it. */
#ifndef SQM_STREAM_REMOTE_INQUIRY_H
#define SQM_STREAM_REMOTE_INQUIRY_H

#include "lib/stringinfo.h"

#include "stream/remote/exchange.h"
#include "stream/remote/naming.h"

typedef enum InquiryKind
{
	INQUIRY_SKETCH,
	INQUIRY_MONITOR, /* from a monitor or group that watches the same, if there is one */
	INQUIRY_BY_CELL,
	INQUIRY_CHECK, /* no readings: only whether the layouts agree, and that there is no cycle */
} InquiryKind;

/* What travels for each kind. The list ends in NULL. */
extern const char *const inquiry_kinds[];

/* An identity tells one stream of one running server from all others. */
#define STREAM_IDENTITY_BYTES 8

typedef struct Inquiry
{
	InquiryKind kind;
	Question	question;
	Times		steps; /* in place of the question's period; some may be empty */
	Naming		naming;
	Oid			role;	 /* whose user mappings are used */
	double		timeout; /* in seconds */
	bool		may_be_partial;
	StringInfo	askers; /* the identities of the streams that wait for this answer */
} Inquiry;

/* What the nodes said. Their sketches stay packed until their step is taken. */
typedef struct Findings
{
	const Inquiry *inquiry;
	Asking		  *asking;
	TimestampTz	   start; /* of what every server still has */
	Narrowing	   narrowing;
	List		  *missing_shards;
	StringInfo	   sources; /* the identities of the streams whose readings it holds */
	List		  *replies;
} Findings;

/* Ask the nodes. A region of a group that one of them cannot answer about gets a fault. */
extern Findings inquire(const Inquiry *inquiry, List *nodes);

/* A step, less what has expired on any server. */
static inline Period
findings_period(const Findings *findings, size_t step)
{
	Period period = findings->inquiry->steps.periods[step];

	return (Period){Min(Max(period.start, findings->start), period.end), period.end};
}

/* A step's sketches from all servers, as asking_period() keys them. Take the steps in order. */
extern SketchMap *findings_take_step(Findings *findings, size_t step);

/* For INQUIRY_CHECK. */
extern void check_nodes(const Inquiry *inquiry, List *nodes);

#endif
