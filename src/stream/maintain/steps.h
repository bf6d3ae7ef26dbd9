/* The steps of maintenance, and what they share. All need stream_lock(). */
#ifndef SQM_STREAM_MAINTAIN_STEPS_H
#define SQM_STREAM_MAINTAIN_STEPS_H

#include "stream/maintain/shards.h"
#include "stream/read/read.h"

typedef enum Pace
{
	PACE_ALL,		  /* for a function, which has only its caller's transaction */
	PACE_STEP,		  /* one step of any long work */
	PACE_NO_BACKFILL, /* all but a backfill that is under way */
} Pace;

typedef struct Maintenance
{
	Stream		 *stream;
	MemoryContext memory;
	List		 *monitors;
	Rollups		 *rollups; /* NULL until work_rollups() */
	Places		 *places;
	TimestampTz	  now;
	SketchMap	 *changed;	  /* by layer, a DirtySet of what wider blocks have yet to show */
	WindowRange	  summarised; /* whose detail has just gone */
	WindowRange	  discarded;  /* whose pending rows are not wanted */
	int64		  skipped;
	int64		  sealed_at_start;
	bool		  is_restored; /* until this round */
	Pace		  pace;
	Backfill	 *backfill; /* NULL if there is none */
	DirtySet	  put_off;	/* the ranges that stay dirty */
	int64		  rows_read;
	bool		  has_more; /* another step can follow at once */

	List		*formers;		/* a Maintenance for each former shape */
	FormerShape *shape;			/* set in those */
	bool		 is_converting; /* the pending rows are a former shape's readings */

	bool	  reaches_shards; /* those of a distributed stream catch up at the end */
	ShardTask shard_task;
} Maintenance;

/* order.c: each of the first two opens the snapshot of all the work, and the last closes it. */
extern Maintenance open_work(Stream *stream, bool follows_relations);
extern Maintenance begin_settled_work(Stream *stream);
extern void		   end_work(Maintenance *work);

/* The layers that have leaves: that of cells, and each monitor's. */
extern List *leaf_layers(const Maintenance *work);

/* An InvalidationVisitor, for a Stream or a former shape's, of changes that lost to a seal. */
extern void report_overtaken(void *stream, WindowRange windows, const CellId *cells, size_t count);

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

/* pace.c: the first returns the windows outside of which the second is to leave ranges dirty. */
extern WindowRange step_begin(Maintenance *work, DirtySet *dirty);
extern void		   put_off_ranges(Maintenance *work, DirtySet *dirty, WindowRange step);
extern void		   step_end(Maintenance *work);

/* Whether the steps, between them, read every unsealed row. */
extern bool step_counts_skipped_rows(const Maintenance *work);

/* Where a step through stored leaves ends. "scanned" is the stream whose source it reads, if any.
 */
extern int64 step_limit(Maintenance *work, WindowRange leaves, const Stream *scanned);

/* drain.c: move all pending rows into detail and blocks, leaving out dirty keys. */
extern void drain_pending(Maintenance *work, const DirtySet *dirty);

/* The same for what writers left, which on a shard may be in doubt: see store/shard_doubt.h. */
extern void drain_written(Maintenance *work, const DirtySet *dirty);

/* rebuild.c: capture dirty keys anew from the source, as pending rows. Returns the rows skipped. */
extern SkipCounts rebuild_dirty(Maintenance *work, const DirtySet *dirty, const char *activity);
extern void		  erase_dirty(Maintenance *work, const DirtySet *dirty);

/* The same for leaves that may be sealed. The stream must be settled. */
extern Reloaded replace_leaves(Maintenance *work, WindowRange leaves);

/* rollups.c: the regions of all monitors. */
extern Rollups *work_rollups(Maintenance *work);

/* Give some regions, which have no rollups yet, their past. The stream must be settled. */
extern void roll_up_regions(Maintenance *work, Monitor *monitor, List *regions);

/* The same for several monitors in one pass, without the former shapes. */
extern void roll_up_history(Maintenance *work, Rollups *rollups);

/* After the dirty keys were erased, and before their rows are captured again. */
extern void renew_rollups(Maintenance *work, const DirtySet *dirty, bool has_source);

/* groups.c: bring a group's rollups into line with its table. The stream must be settled. */
extern void follow_regions(Maintenance *work, Monitor *group);

/* The same for a shard's group, with the RolledRegions that its coordinator has. */
extern void set_regions(Maintenance *work, Monitor *group, List *regions);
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
extern void age_like(Maintenance *work, const Stream *other);
extern bool seal_is_due(const Stream *stream, TimestampTz now);

/* The stream must be settled. It is checked first, and the horizon never moves back. */
extern void seal_before(Maintenance *work, int64 window);

/* Where a retention policy was first: note what is dirty among its leaves, and then seal them. */
extern void record_lost_readings(const Stream *stream, const DirtySet *purged);
extern void seal_purged(Maintenance *work, const DirtySet *purged);

/* detail.c: move the horizon of detail on, or back as far as the source allows. */
extern void expire_detail(Maintenance *work, int64 window);
extern void fill_detail(Maintenance *work);

/* The end of the last of the leaves that has stored readings, or leaves.first. */
extern int64 end_of_readings(const Stream *stream, WindowRange leaves);

/* former.c: opening leaves nothing pending in them. The monitor is NULL if it finds nothing there.
 */
extern void		formers_open(Maintenance *work);
extern void		formers_close(Maintenance *work);
extern Monitor *former_add_monitor(Maintenance *former, const Monitor *monitor);
extern bool		formers_are_converted(const Maintenance *work);

/* These are in the stream's own windows. The leaves must be whole in every shape. */
extern void	 formers_erase(Maintenance *work, WindowRange leaves);
extern int64 end_of_formers(const Maintenance *work);

/* convert.c: the first needs a stream that is settled, and does nothing while a range is put off.
 */
extern void convert_history(Maintenance *work);
extern void note_arrivals(const Maintenance *work, const PendingRow *row);

/* relabel.c: rename a label in all that is stored for sealed windows. */
extern void relabel_sealed(Maintenance *work, bits8 dimensions, Label old, Label new);

#endif
