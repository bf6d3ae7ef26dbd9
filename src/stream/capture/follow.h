/* Keeping a stream in step with the relations of its source. */
#ifndef SQM_STREAM_CAPTURE_FOLLOW_H
#define SQM_STREAM_CAPTURE_FOLLOW_H

#include "stream/store/store.h"

typedef enum Following
{
	FOLLOW_DDL,
	FOLLOW_MAINTENANCE, /* this also takes up a restored stream */
	FOLLOW_NEW_SOURCE,
} Following;

/*
 * Take in the tables that joined the source, let go of those that left, and void the
 * windows of those whose triggers stopped or resumed. False if there were none.
 */
extern bool follow_relations(const Stream *stream, Following following);
extern bool relations_need_following(const Stream *stream);

/* Make the unsealed ones among them dirty. */
extern void invalidate_windows(const Stream *stream, WindowRange windows);

/* Call when the rows of a relation with these windows go. */
extern void relation_lose_rows(const Stream *stream, WindowRange windows);

#endif
