/* The steps of maintenance, and what they share. All need stream_lock(). */
#ifndef SQM_STREAM_ROUND_H
#define SQM_STREAM_ROUND_H

#include "stream/maintain/order.h"
#include "stream/read/entries.h"

typedef struct Round
{
	Stream	   *stream;
	List	   *monitors;
	TimestampTz now;
	DirtySet	changed; /* windows whose tiers may need building; only ranges */
	int64		skipped;
	int64		sealed_at_start;
	bool		is_restored; /* until this round */
} Round;

/* The layers that have tiers: that of the cells, and each monitor's fold. */
extern List *tiered_layers(const Round *round);

/* drain.c: move all pending rows into blocks, leaving out dirty keys. */
extern void drain_pending(Round *round, const DirtySet *dirty);

/* rebuild.c: sketch dirty keys anew from the source, as pending rows. Returns the rows skipped. */
extern SkipCounts rebuild_dirty(Round *round, const DirtySet *dirty, const char *activity);
extern void		  erase_dirty(Round *round, const DirtySet *dirty);

/* The same for leaves that may be sealed. The stream must be settled. */
extern Reloaded replace_leaves(Round *round, WindowRange leaves);

/* Fold a monitor's leaves from the stored cells and borders. */
extern void refold(Round *round, Monitor *monitor, WindowRange leaves);

/* tiers.c: merge a leaf's new entries, of one layer, into the tiers that already cover it. */
extern void tiers_absorb(const Round *round, int32 layer, WindowRange leaf,
						 TallyEntry *const *entries, size_t count);

/* Drop the tiers above some leaves. They are built again where they pay. */
extern void tiers_void(Round *round, int32 layer, WindowRange leaves);
extern void tiers_build(Round *round);
extern bool tiers_are_due(const Stream *stream, TimestampTz now);

/* Make sure that a block exists for every run of "width" windows that has readings. */
extern void tiers_complete(const Round *round, int32 layer, int64 width, WindowRange windows);

/*
 * check.c: compare unsealed leaves with the source, and rebuild those that differ. The stream must
 * have been settled under the active snapshot.
 */
extern void mend_from_source(Round *round, WindowRange leaves);

/* ageing.c: move the horizons to where the stream's settings put them. */
extern void age_stream(Round *round, bool may_seal);
extern bool seal_is_due(const Stream *stream, TimestampTz now);
extern bool ageing_is_due(const Stream *stream, TimestampTz now);

/* The stream must be settled. It is checked first, and the horizon never moves back. */
extern void seal_before(Round *round, int64 window);

#endif
