/*
 * A summary in one block with no pointers, for a host that moves it by copying its bytes. The host
 * buffers readings beside it, and for each batch thaws it, adds them and freezes the result.
 * Unlike the stored form it takes no coding, and means nothing on another machine.
 */
#ifndef SQM_CORE_SKETCH_FLAT_H
#define SQM_CORE_SKETCH_FLAT_H

#include "core/sketch/summary.h"

typedef struct FlatSummary
{
	int64_t	 count;
	Sum		 sum;
	uint32_t entry_count;
	uint32_t entry_capacity; /* kept, since it decides when the summary is compressed */
	Entry	 entries[];
} FlatSummary;

/* A new sketch of a summary, which may be NULL. */
extern Sketch *flat_thaw(const FlatSummary *summary, double epsilon);

/* Whether freezing would lose nothing: the sketch has no loss, no doubt and only one epsilon. */
extern bool flat_can_hold(const Sketch *sketch);

/* Empties the sketch's buffers into its summary, and returns the bytes that flat_freeze() needs. */
extern size_t flat_prepare(Sketch *sketch);
extern void	  flat_freeze(const Sketch *sketch, FlatSummary *summary);

/* How many values to buffer beside a summary, which may be NULL. */
static inline size_t
flat_batch_length(const FlatSummary *summary)
{
	return summary != NULL ? value_batch_length(summary->count, summary->entry_count)
						   : value_batch_length(0, 0);
}

#endif
