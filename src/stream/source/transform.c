/* Moving a row's position into the grid's SRID. */
#include "postgres.h"

#include <math.h>

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "api/geometry/postgis.h"
#include "stream/catalog/catalog.h"
#include "stream/source/guard.h"
#include "stream/source/layout.h"
#include "stream/source/transform.h"

typedef struct Move
{
	Datum point;
	int32 srid;
} Move;

static void
transform_point(void *argument)
{
	Move *move = argument;

	move->point = geometry_transform(move->point, move->srid);
}

typedef struct SridCheck
{
	const GridTransform *transform;
	int32				 row_srid;
	bool				 row_srid_exists;
} SridCheck;

static bool
srid_exists(int32 srid)
{
	return CATALOG_SQL(psprintf("SELECT FROM %s.spatial_ref_sys WHERE srid = $1",
								quote_identifier(get_namespace_name(postgis_schema()))),
					   SQL_INT4(srid)) != NIL;
}

static void
check_srids(void *argument)
{
	SridCheck *check = argument;
	int32	   declared[] = {check->transform->stream->srid, check->transform->column_srid};

	for (size_t i = 0; i < lengthof(declared); i++)
		if (declared[i] != 0 && !srid_exists(declared[i]))
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
					errmsg("srid %d is not in spatial_ref_sys", declared[i]));
	check->row_srid_exists = srid_exists(check->row_srid);
}

static bool met_broken_projection = false;

bool
process_met_broken_projection(void)
{
	return met_broken_projection;
}

/* A skipped row is lost for good, so only what is surely its own fault skips it. */
static ErrorData *
fault_of_projection(const GridTransform *transform, int32 srid, ErrorData *error)
{
	SridCheck  check = {.transform = transform, .row_srid = srid};
	ErrorData *lacking;

	if (is_fault_of_point(error))
		return NULL;
	lacking = run_guarded(transform->stream->owner, check_srids, &check);
	if (lacking != NULL)
		return lacking;
	if (!check.row_srid_exists)
		return NULL;
	met_broken_projection |= error->sqlerrcode == ERRCODE_INTERNAL_ERROR;
	return error;
}

bool
point_needs_z(GridTransform *transform, Datum point, int32 srid)
{
	if (!stored_has_z(point))
		return false;
	if (srid != transform->z_srid)
		transform->z_matters = srid_is_geocentric(srid);
	transform->z_srid = srid;
	return transform->z_matters;
}

/*
 * The first use of a projection reads spatial_ref_sys. PostGIS keeps it, and then only computes.
 * By a later statement it may have forgotten it, so that needs a subtransaction again. But taking
 * the owner's role, which costs three times as much, can wait until the caller's has failed.
 */
static bool
move_by_known_projection(const GridTransform *transform, int32 srid, Move *move)
{
	if (srid == transform->loaded_srid)
		return run_computation(transform_point, move);
	return srid == transform->known_srid && run_guarded_as_caller(transform_point, move) == NULL;
}

bool
position_to_grid(GridTransform *transform, Datum point, int32 srid, double *x, double *y,
				 ErrorData **fault)
{
	Move	   move = {point, transform->stream->srid};
	ErrorData *error = NULL;

	if (!move_by_known_projection(transform, srid, &move))
		error = run_guarded(transform->stream->owner, transform_point, &move);
	*fault = error != NULL ? fault_of_projection(transform, srid, error) : NULL;
	if (error != NULL)
		return false;
	transform->loaded_srid = transform->known_srid = srid;
	return geometry_point_xy(move.point, x, y);
}

typedef struct Moves
{
	double *xs;
	double *ys;
	size_t	count;
	int32	from_srid;
	int32	to_srid;
} Moves;

static void
transform_points(void *argument)
{
	const Moves *points = argument;

	points_transform(points->xs, points->ys, points->count, points->from_srid, points->to_srid);
}

/* Halving finds the few that fail. */
void
positions_to_grid(const Stream *stream, int32 srid, double *xs, double *ys, size_t count)
{
	if (run_computation(transform_points, &(Moves){xs, ys, count, srid, stream->srid}))
		return;
	if (count == 1)
	{
		xs[0] = NAN;
		return;
	}
	positions_to_grid(stream, srid, xs, ys, count / 2);
	positions_to_grid(stream, srid, xs + count / 2, ys + count / 2, count - count / 2);
}
