/*
 * Which labels a question wants, and which group each reading is in. Each chunk has codes of its
 * own for its labels. They are turned into numbers that hold for the whole question, so a label's
 * text is looked at once for a chunk, and not for each reading.
 */
#ifndef SQM_STREAM_READ_LABELLING_H
#define SQM_STREAM_READ_LABELLING_H

#include "stream/store/store.h"

/* It lives in the current context. */
typedef struct Labelling Labelling;

extern Labelling *labelling_create(const Stream *stream, const Criteria *criteria);

/* The labels are by dimension, and as they are stored. */
extern bool labels_match(const Labelling *labelling, const Label *labels);

/* The number of each reading's label, for each dimension that the question uses. */
typedef uint32 RunNumbers[MAX_DIMENSIONS][CHUNK_MAX_READINGS];

/* Fill in the numbers, and put the readings that do not match at CELL_OUTSIDE. */
extern void strike_other_labels(Labelling *labelling, const CellRun *run, uint8 *relations,
								RunNumbers numbers);

/* A small number for the group of each listed reading, by reading. It may lie in "groups". */
extern const uint32 *number_groups(Labelling *labelling, const RunNumbers numbers,
								   const uint16 *rows, size_t count, uint32 *groups);

/* Of a reading that matches. Only the dimensions that the question uses are set. */
extern void labels_of_numbers(const Labelling *labelling, const RunNumbers numbers, size_t reading,
							  Label *labels);

#endif
