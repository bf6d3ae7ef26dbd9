/*
 * Taking what meets some criteria into a sketch for each group. It comes in three forms: stored
 * sketches, runs of detail, and rows of the source.
 */
#ifndef SQM_STREAM_READ_COLLECTOR_H
#define SQM_STREAM_READ_COLLECTOR_H

#include "stream/read/spill.h"
#include "stream/read/times.h"

typedef struct Collector Collector;

/* Readings, by where they were found. */
typedef struct Origins
{
	int64 summaries;
	int64 detail;
	int64 source;
} Origins;

/*
 * Call it and all that follow in the memory context of "results". A result's label is the stored
 * tags of its group. With "counts_nulls", its count is of the readings whose measure is NULL.
 */
extern Collector *collector_create(const Stream *stream, const Criteria *criteria,
								   bool counts_nulls, SketchMap *results);

/* Without one, the results must fit in memory. */
extern void collector_set_spill(Collector *collector, Spill *spill);

/* The rest of the key of the results that follow. It starts as zeroes. */
extern void collector_aim(Collector *collector, int64 window, Layer layer, CellId cell);

/* The run's relation is that to the area. "times" is NULL if they hold all of its window. */
extern void collect_run(Collector *collector, const CellRun *run, Area *area, const Times *times);
extern void collect_entry(Collector *collector, const PackEntry *entry, bool is_doubtful);
extern void collect_reading(Collector *collector, const Reading *reading);

/* For a sketch of a border cell: by its place if it has one, and otherwise as doubtful. */
extern void collect_border_entry(Collector *collector, const PackEntry *entry, Area *area,
								 Places *places, bool is_doubtful);

/* How many readings have the measure and the labels, whatever their values. */
extern int64 count_in_entry(Collector *collector, const PackEntry *entry);
extern int64 count_in_run(Collector *collector, const CellRun *run);
extern bool	 counts_reading(Collector *collector, const Reading *reading);

extern Origins collector_origins(const Collector *collector);

#endif
