/*
 * Many small sketches in one value. Most streams are sparse, and a row for each
 * sketch would cost more than the readings. docs/formats/stream.md has the layout.
 */
#ifndef SQM_CORE_PACK_H
#define SQM_CORE_PACK_H

#include "core/bytes.h"
#include "core/grid/grid.h"
#include "core/sketch/checksum.h"
#include "core/storage/layer.h"

/* Text that need not end in a zero byte. Without "text" there is no label. */
typedef struct Label
{
	const char *text;
	size_t		length;
} Label;

#define NO_LABEL ((Label){NULL, 0})

/* A label is stored with each of its cells and windows, and limits on memory count on its being
 * short. */
#define LABEL_MAX_BYTES 65536

/* A cell with more distinct positions than this keeps none. */
#define MAX_PLACES 16

typedef struct PackEntry
{
	Layer		   layer;
	CellId		   cell;
	Label		   label;
	const uint8_t *sketch;
	size_t		   sketch_length;
	bool		   has_checksum; /* stored only if the sketch is not exact */
	uint64_t	   checksum;
	int			   place; /* above zero if all its readings are at that one of the cell's places */
	bool		   counts_nulls; /* its sketch has a zero for each reading whose measure is NULL */
} PackEntry;

typedef struct PackWriter
{
	uint8_t *bytes;
	size_t	 length;
	size_t	 capacity;
	Layer	 layer;
	CellId	 cell;
} PackWriter;

typedef struct PackReader
{
	ByteReader bytes;
	PackEntry  entry;
	int		   version;
} PackReader;

extern int label_compare(Label a, Label b);

/* Start from zeroes. Entries go in by layer, cell and label. */
extern void pack_append(PackWriter *pack, const PackEntry *entry);
extern void pack_append_sketch(PackWriter *pack, Layer layer, CellId cell, Label label,
							   Sketch *sketch);

/* The entry gives the key. The checksum is stored if it covers the sketch and cannot be derived. */
extern void pack_append_checksummed(PackWriter *pack, PackEntry entry, Sketch *sketch,
									Checksum checksum);

/* An entry points into the bytes, and is overwritten by the next. NULL at the end. */
extern PackReader		pack_open(const uint8_t *bytes, size_t length);
extern const PackEntry *pack_next(PackReader *reader);

/* Stored or derived, given the entry's decoded sketch. It covers nothing if there is none. */
extern Checksum pack_entry_checksum(const PackEntry *entry, Sketch *sketch);

#endif
