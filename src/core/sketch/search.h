/* Finding many keys among a summary's entries at once, with vector instructions where there are
 * any. */
#ifndef SQM_CORE_SKETCH_SEARCH_H
#define SQM_CORE_SKETCH_SEARCH_H

#include "core/sketch/summary.h"

/* All paths give the same results. */
typedef enum SearchPath
{
	SEARCH_AUTO,
	SEARCH_PORTABLE,
	SEARCH_AVX2,
	SEARCH_AVX512,
} SearchPath;

extern bool search_path_available(SearchPath path);

/* The path must be available. */
extern void search_use_path(SearchPath path);

/* What was last chosen, for the other vector code that follows the same setting. */
extern SearchPath search_chosen_path(void);

/* A key's bucket is 2i + 1 if it equals entry i, and 2i if it falls just before that entry. */
extern void search_buckets(const Entry *entries, size_t entry_count, const Key *keys, size_t count,
						   uint32_t *buckets);

#endif
