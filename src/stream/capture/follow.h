/* Keeping a stream in step with the relations of its source. */
#ifndef SQM_STREAM_CAPTURE_FOLLOW_H
#define SQM_STREAM_CAPTURE_FOLLOW_H

#include "stream/store/store.h"

typedef enum Following
{
	FOLLOW_DDL,
	FOLLOW_MAINTENANCE, /* this also takes up a restored stream */
	FOLLOW_NEW_SOURCE,
	FOLLOW_LATER, /* a new source, which add_lacking_triggers() gives its triggers */
} Following;

/*
 * Take in the tables that joined the source, let go of those that left, and void the
 * windows of those whose triggers stopped or resumed. False if there were none.
 */
extern bool follow_relations(const Stream *stream, Following following);
extern bool relations_need_following(const Stream *stream);

/*
 * Both of these shut writers out of some tables, so the transaction should end soon if they return
 * true. The first makes one brief attempt, at a few of the tables of a FOLLOW_LATER. The second
 * follows the tables that joined or left while no event trigger saw it.
 */
extern bool add_lacking_triggers(const Stream *stream);
extern bool follow_unseen_ddl(const Stream *stream);

/* Make the unsealed ones among them dirty. */
extern void invalidate_windows(const Stream *stream, WindowRange windows);

/* Call when the rows of a relation with these windows go. */
extern void relation_lose_rows(const Stream *stream, WindowRange windows);

#endif
