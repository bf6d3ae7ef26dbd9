/* The arguments that the planning functions share. Each refusal names the argument. */
#ifndef SQM_API_PLANNING_INPUTS_H
#define SQM_API_PLANNING_INPUTS_H

#include "utils/array.h"

#include "core/edge/planning/stations.h"

#define MAX_STATIONS 10000
#define MAX_PLANNED_CELLS 1000000

extern void check_number(double number, const char *name, double least, double greatest);
extern void check_error(double error, const char *name);
extern void check_count(int count, const char *name, int most);

/* The elements of an array of volumes, which must be as long as the array "other". */
extern const double *read_volumes(ArrayType *array, const char *name, int count, const char *other);

/* Names are formed for every cell and query, where snprintf would cost more than the planning. */
static inline void
join_name(char name[NAMEDATALEN], const char *field, const char *owner)
{
	stpcpy(stpcpy(name, field), owner);
}

/* "owner" follows each array's name in a message: "" or " of cell 7". */
extern Stations read_stations(ArrayType *errors, ArrayType *unit_latencies, const char *owner);

#endif
