/* The fingerprints of some readings, each of which can be taken once. Equal ones may repeat. */
#ifndef SQM_CORE_FINGERPRINTS_H
#define SQM_CORE_FINGERPRINTS_H

#include "core/host.h"

/* Start from zeroes, add them all, and rewind before the first is taken. */
typedef struct Fingerprints
{
	int64_t *prints;
	size_t	*taken; /* at the first of equal ones, how many of them. NULL until they are sorted */
	size_t	 count;
	size_t	 capacity;
} Fingerprints;

extern void fingerprints_add(Fingerprints *set, uint64_t print);

/* From here on, all of them are there to be taken. */
extern void fingerprints_rewind(Fingerprints *set);

/* Take one that differs at most in the ignored bits, which must be some of the lowest. */
extern bool fingerprints_take(Fingerprints *set, uint64_t print, uint64_t ignored);

/* This leaves it as zeroes. */
extern void fingerprints_free(Fingerprints *set);

#endif
