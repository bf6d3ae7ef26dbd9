/* What commands ask of maintenance. Each puts the steps of steps.h in an order of its own. */
#ifndef SQM_STREAM_MAINTAIN_ORDER_H
#define SQM_STREAM_MAINTAIN_ORDER_H

#include "core/storage/dirty.h"
#include "api/sketch/sketch_map.h"
#include "stream/catalog/catalog.h"

/*
 * One whole round: store what is pending, rebuild dirty keys, build tiers, seal,
 * coarsen and expire. It takes its own locks and snapshot, checks no rights and
 * does not commit. The transaction must be READ COMMITTED, with a snapshot active.
 * Of long work it does one step, and returns true if another should follow the commit.
 */
extern bool maintain_stream(const Stream *stream);

/* Whether a round would change anything but maintained_at. Cheap, and writes nothing. */
extern bool stream_needs_maintenance(const Stream *stream);

/* Whether a horizon should have moved by some time. */
extern bool ageing_is_due(const Stream *stream, TimestampTz then);

extern bool has_sealed_history(const Stream *stream);

/* Append all that this transaction has captured. Refused amid a statement that writes. */
extern void flush_captured(const Stream *stream);

/* The rest need stream_lock(). This one leaves nothing pending and nothing dirty. */
extern void settle_stream(Stream *stream);

/* The same, also where the source is of a refused kind. Its shards may have been followed till now.
 */
extern void settle_for_detaching(Stream *stream, bool was_distributed);

/* Sketch the unsealed windows anew from the source, reporting progress as "activity". */
extern void rebuild_stream(Stream *stream, const char *activity);

/* Settle the stream, and seal the windows before this one. */
extern void seal_stream(Stream *stream, int64 window);

/* What a reload finds of a leaf, as flags. */
enum
{
	LEAF_HAD_READINGS = 1,
	LEAF_HAS_ROWS = 2,
};

typedef struct Reloaded
{
	int64 readings;
	int64 former_readings;
	int64 first_emptied; /* the first leaf that had readings and has none, or AFTER_ALL_WINDOWS */
	SketchMap *leaves;	 /* by start and end, with those flags as counts */
} Reloaded;

extern int64 first_emptied_leaf(const Stream *stream, const SketchMap *leaves);

/* If forced, it does not read what it replaces, which may be damaged. */
extern Reloaded reload_leaves(Stream *stream, WindowRange leaves, bool is_forced);

/*
 * For a stream that is losing its source: erase what is dirty, and the unsealed windows
 * among "lost". Returns the windows that this touched.
 */
extern DirtySet cut_off_stream(Stream *stream, DirtySet lost);

/* Save a monitor that is new, or has a new region, and give it its past. */
extern void backfill_monitor(Stream *stream, Monitor *monitor);

/* Delete its rollups, in every shape. */
extern void forget_rollups(const Stream *stream, const Monitor *monitor);

/* Keep detail for this long from now on, and drop or fill in what that takes. */
extern void keep_detail(Stream *stream, Interval *keep);

/* Where the stream's setting puts the horizon of detail. */
extern int64 due_detail_horizon(const Stream *stream, TimestampTz now);

/* Follow the renaming of an enum's label in some dimensions. Writers must be locked out. */
extern void relabel_stream(Stream *stream, bits8 dimensions, Label old, Label new);

#endif
