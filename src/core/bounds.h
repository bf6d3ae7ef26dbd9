/* A closed interval that something is known to lie in. */
#ifndef SQM_CORE_BOUNDS_H
#define SQM_CORE_BOUNDS_H

typedef struct Bounds
{
	double low;
	double high;
} Bounds;

#endif
