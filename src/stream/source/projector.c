/* ST_Transform on one point at a time, with its errors sorted into the point's and the rest. */
#include "postgres.h"

#include <math.h>

#include "nodes/pg_list.h"
#include "utils/memutils.h"

#include "api/geometry/postgis.h"
#include "stream/source/projector.h"
#include "stream/source/guard.h"

struct Projector
{
	Oid			  owner;
	List		 *loaded; /* SRIDs, in pairs */
	MemoryContext scratch;
};

typedef struct Move
{
	int32  from_srid;
	int32  to_srid;
	double x;
	double y;
} Move;

Projector *
projector_create(Oid owner)
{
	Projector *projector = palloc(sizeof(Projector));

	*projector = (Projector){
		owner, NIL,
		AllocSetContextCreate(CurrentMemoryContext, "sqm projector", ALLOCSET_SMALL_SIZES)};
	return projector;
}

static void
move_point(void *argument)
{
	Move *move = argument;
	Datum point = geometry_point(move->x, move->y, move->from_srid);

	if (!geometry_point_xy(geometry_transform(point, move->to_srid), &move->x, &move->y))
		move->x = NAN;
}

static bool
is_loaded(const Projector *projector, int32 from_srid, int32 to_srid)
{
	for (int i = 0; i < list_length(projector->loaded); i += 2)
		if (list_nth_int(projector->loaded, i) == from_srid &&
			list_nth_int(projector->loaded, i + 1) == to_srid)
			return true;
	return false;
}

/* The first use reads spatial_ref_sys. PostGIS keeps the transform, and then only computes. */
void
projector_load(Projector *projector, int32 from_srid, int32 to_srid)
{
	MemoryContext caller;
	ErrorData	 *error;

	if (from_srid == to_srid || is_loaded(projector, from_srid, to_srid))
		return;
	caller = MemoryContextSwitchTo(projector->scratch);
	error = run_guarded(projector->owner, move_point, &(Move){from_srid, to_srid, 0, 0});
	if (error != NULL && !is_fault_of_point(error))
		ereport(ERROR,
				errcode(error->sqlerrcode == ERRCODE_INTERNAL_ERROR ? ERRCODE_UNDEFINED_OBJECT
																	: error->sqlerrcode),
				errmsg("cannot transform from SRID %d to SRID %d for a region: %s", from_srid,
					   to_srid, error->message));
	MemoryContextSwitchTo(GetMemoryChunkContext(projector));
	projector->loaded = list_concat(projector->loaded, list_make2_int(from_srid, to_srid));
	MemoryContextSwitchTo(caller);
}

bool
projector_transform(void *context, int32 from_srid, int32 to_srid, double *x, double *y)
{
	Projector	 *projector = context;
	Move		  move = {from_srid, to_srid, *x, *y};
	MemoryContext caller;
	bool		  has_moved;

	if (from_srid == to_srid)
		return true;
	projector_load(projector, from_srid, to_srid);
	caller = MemoryContextSwitchTo(projector->scratch);
	has_moved = run_computation(move_point, &move);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(projector->scratch);
	*x = move.x;
	*y = move.y;
	return has_moved && isfinite(move.x) && isfinite(move.y);
}
