/* The steps of maintenance, and what they share. All need stream_lock(). */
#ifndef SQM_STREAM_MAINTAIN_STEPS_H
#define SQM_STREAM_MAINTAIN_STEPS_H

#include "stream/maintain/order.h"
#include "stream/read/read.h"

typedef struct Maintenance
{
	Stream	   *stream;
	List	   *monitors;
	TimestampTz now;
	DirtySet	changed; /* windows whose tiers may need building; only ranges */
	int64		skipped;
	int64		sealed_at_start;
	bool		is_restored; /* until this round */
} Maintenance;

#define TIERED_LAYERS (1 << LAYER_CELLS | 1 << LAYER_ROLLUP)
#define BORDER_LAYERS (1 << LAYER_BORDER)
#define ALL_LAYERS (TIERED_LAYERS | BORDER_LAYERS)

extern List *layers_of(const Maintenance *work, bits8 kinds);

/* drain.c: move all pending rows into blocks, leaving out dirty keys. */
extern void drain_pending(Maintenance *work, const DirtySet *dirty);

/* rebuild.c: sketch dirty keys anew from the source, as pending rows. Returns the rows skipped. */
extern SkipCounts rebuild_dirty(Maintenance *work, const DirtySet *dirty, const char *activity);
extern void		  erase_dirty(Maintenance *work, const DirtySet *dirty);

/* The same for leaves that may be sealed. The stream must be settled. */
extern Reloaded replace_leaves(Maintenance *work, WindowRange leaves);

/* Roll up a monitor's leaves from the stored cells and borders. */
extern void rebuild_rollup(Maintenance *work, Monitor *monitor, WindowRange leaves);

/* tiers.c: merge a leaf's new entries, of one layer, into the tiers that already cover it. */
extern void tiers_absorb(const Maintenance *work, Layer layer, WindowRange leaf,
						 MapEntry *const *entries, size_t count);

/* Drop the tiers above some leaves. They are built again where they pay. */
extern void tiers_invalidate(Maintenance *work, Layer layer, WindowRange leaves);
extern void tiers_build(Maintenance *work);
extern bool tiers_are_due(const Stream *stream, TimestampTz now);

/* Make sure that a block exists for every run of "width" windows that has readings. */
extern void tiers_complete(const Maintenance *work, Layer layer, int64 width, WindowRange windows);

/*
 * check.c: compare unsealed leaves with the source, and rebuild those that differ. The stream must
 * have been settled under the active snapshot.
 */
extern void repair_from_source(Maintenance *work, WindowRange leaves);

/* ageing.c: move the horizons to where the stream's settings put them. */
extern void age_stream(Maintenance *work, bool may_seal);
extern bool seal_is_due(const Stream *stream, TimestampTz now);

/* The stream must be settled. It is checked first, and the horizon never moves back. */
extern void seal_before(Maintenance *work, int64 window);

#endif
