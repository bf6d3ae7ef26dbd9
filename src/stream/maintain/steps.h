/* The steps of maintenance, and what they share. All need stream_lock(). */
#ifndef SQM_STREAM_MAINTAIN_STEPS_H
#define SQM_STREAM_MAINTAIN_STEPS_H

#include "stream/maintain/order.h"
#include "stream/read/read.h"

typedef struct Maintenance
{
	Stream		 *stream;
	MemoryContext memory;
	List		 *monitors;
	Rollups		 *rollups; /* NULL until work_rollups() */
	Places		 *places;
	TimestampTz	  now;
	SketchMap
		*changed; /* by layer, a DirtySet of what the blocks above its leaves have yet to show */
	WindowRange summarised; /* whose detail has just gone */
	WindowRange discarded;	/* whose pending rows are not wanted */
	int64		skipped;
	int64		sealed_at_start;
	bool		is_restored; /* until this round */
} Maintenance;

/* The layers that have leaves: that of cells, and each monitor's. */
extern List *leaf_layers(const Maintenance *work);

/* batch.c: sketches on their way into leaf blocks, keyed by leaf and layer. */
typedef struct LeafBatch
{
	Maintenance	 *work;
	Rollups		 *rollups; /* which adds to it, if set */
	Summariser	  summariser;
	MemoryContext memory;
} LeafBatch;

extern LeafBatch batch_begin(Maintenance *work, Rollups *rollups);

/* Store it if it is full, and switch to its memory. Returns the caller's context. */
extern MemoryContext batch_enter(LeafBatch *batch);
extern void			 batch_end(LeafBatch *batch);

/* drain.c: move all pending rows into detail and blocks, leaving out dirty keys. */
extern void drain_pending(Maintenance *work, const DirtySet *dirty);

/* rebuild.c: capture dirty keys anew from the source, as pending rows. Returns the rows skipped. */
extern SkipCounts rebuild_dirty(Maintenance *work, const DirtySet *dirty, const char *activity);
extern void		  erase_dirty(Maintenance *work, const DirtySet *dirty);

/* The same for leaves that may be sealed. The stream must be settled. */
extern Reloaded replace_leaves(Maintenance *work, WindowRange leaves);

/* rollups.c: the regions of all monitors. */
extern Rollups *work_rollups(Maintenance *work);

/* Give some regions, which have no rollups yet, their past. The stream must be settled. */
extern void roll_up_history(Maintenance *work, Rollups *rollups);

/* Without detail no border can be worked out again, so a dirty key takes its whole leaf with it. */
extern void widen_for_rollups(Maintenance *work, DirtySet *dirty);

/* After some cells of a leaf were erased. */
extern void renew_rollups(Maintenance *work, WindowRange leaf, CellList cells);

/* groups.c: bring a group's rollups into line with its table. The stream must be settled. */
extern void follow_regions(Maintenance *work, Monitor *group);
extern bool regions_need_following(const Stream *stream);

/* tiers.c: note a change to a layer's leaves, or to the detail. */
extern void note_changed_key(Maintenance *work, Layer layer, WindowRange leaf, CellId cell);
extern void note_changed_leaves(Maintenance *work, Layer layer, WindowRange leaves);

/* Bring the wider blocks into line with those changes, and build the ones that have closed. */
extern void tiers_build(Maintenance *work);
extern bool tiers_are_due(const Stream *stream, TimestampTz now);

/* Join a layer's leaf blocks into those of the coarse width. */
extern void coarsen_leaves(Maintenance *work, Layer layer, WindowRange windows);

/*
 * check.c: compare unsealed leaves with the source, and rebuild those that differ. The stream must
 * have been settled under the active snapshot.
 */
extern void repair_from_source(Maintenance *work, WindowRange leaves);

/* The first leaf from which on the source has just what a settled stream holds. */
extern int64 end_of_differences(const Stream *stream, WindowRange leaves);

/* ageing.c: move the horizons to where the stream's settings put them. */
extern void age_stream(Maintenance *work, bool may_seal);
extern bool seal_is_due(const Stream *stream, TimestampTz now);

/* The stream must be settled. It is checked first, and the horizon never moves back. */
extern void seal_before(Maintenance *work, int64 window);

/* Where a retention policy was first: note what is dirty among its leaves, and then seal them. */
extern void record_lost_readings(const Stream *stream, const DirtySet *purged);
extern void seal_purged(Maintenance *work, const DirtySet *purged);

/* detail.c: move the horizon of detail on, or back as far as the source allows. */
extern void expire_detail(Maintenance *work, int64 window);
extern void fill_detail(Maintenance *work);

/* relabel.c: rename a label in all that is stored for sealed windows. */
extern void relabel_sealed(Maintenance *work, bits8 dimensions, Label old, Label new);

#endif
