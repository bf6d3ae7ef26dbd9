/*
 * Finding keys among a summary's entries by arithmetic. The range of the entries is cut into equal
 * slots, and a directory gives the first entry of each. Keys are the bits of doubles, so the scale
 * is a logarithmic one. On most readings a slot has an entry or none, and a search is far shorter
 * than a tree's.
 */
#ifndef SQM_CORE_SKETCH_DIRECTORY_H
#define SQM_CORE_SKETCH_DIRECTORY_H

#include "core/sketch/summary.h"

/* As search_buckets(). False, with nothing written, if a directory would be slow for these. */
extern bool directory_buckets(const Entry *entries, size_t entry_count, const Key *keys,
							  size_t count, uint32_t *buckets);

#endif
