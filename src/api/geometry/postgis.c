/* Finding PostGIS in the catalog, and its plain operations on geometries. */
#include "postgres.h"

#include <math.h>

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "api/compat.h"
#include "api/geometry/functions.h"
#include "api/geometry/postgis.h"

/* In signatures, these stand for the types whose OIDs differ between databases. */
#define GEOMETRY ((Oid) -1)
#define GEOGRAPHY ((Oid) -2)

#define MAX_ARGUMENTS 5

static const struct
{
	const char *name;
	Oid			arguments[MAX_ARGUMENTS];
} signatures[POSTGIS_FUNCTION_COUNT] = {
	[ST_AS_BINARY] = {"st_asbinary", {GEOMETRY}},
	[ST_AS_GEOGRAPHY] = {"geography", {GEOMETRY}},
	[ST_BOUNDARY] = {"st_boundary", {GEOMETRY}},
	[ST_BUFFER] = {"st_buffer", {GEOMETRY, FLOAT8OID, TEXTOID}},
	[ST_COLLECTION_EXTRACT] = {"st_collectionextract", {GEOMETRY, INT4OID}},
	[ST_DISTANCE_ON_GLOBE] = {"st_distance", {GEOGRAPHY, GEOGRAPHY, BOOLOID}},
	[ST_DWITHIN_ON_GLOBE] = {"st_dwithin", {GEOGRAPHY, GEOGRAPHY, FLOAT8OID, BOOLOID}},
	[ST_CURVE_TO_LINE] = {"st_curvetoline", {GEOMETRY, FLOAT8OID, INT4OID, INT4OID}},
	[ST_FORCE_2D] = {"st_force2d", {GEOMETRY}},
	[ST_FORCE_COLLECTION] = {"st_forcecollection", {GEOMETRY}},
	[ST_FORCE_POLYGON_CW] = {"st_forcepolygoncw", {GEOMETRY}},
	[ST_FROM_GEOGRAPHY] = {"geometry", {GEOGRAPHY}},
	[ST_GEOM_FROM_WKB] = {"st_geomfromwkb", {BYTEAOID}},
	[ST_GEOMETRY_TYPE] = {"st_geometrytype", {GEOMETRY}},
	[ST_INTERSECTS] = {"st_intersects", {GEOMETRY, GEOMETRY}},
	[ST_IS_EMPTY] = {"st_isempty", {GEOMETRY}},
	[ST_IS_VALID_REASON] = {"st_isvalidreason", {GEOMETRY}},
	[ST_MAKE_ENVELOPE] = {"st_makeenvelope", {FLOAT8OID, FLOAT8OID, FLOAT8OID, FLOAT8OID, INT4OID}},
	[ST_MAKE_POINT] = {"st_makepoint", {FLOAT8OID, FLOAT8OID}},
	[ST_SET_SRID] = {"st_setsrid", {GEOMETRY, INT4OID}},
	[ST_SRID] = {"st_srid", {GEOMETRY}},
	[ST_TRANSFORM] = {"st_transform", {GEOMETRY, INT4OID}},
	[ST_X] = {"st_x", {GEOMETRY}},
	[ST_Y] = {"st_y", {GEOMETRY}},
};

static struct
{
	bool		  is_current;
	MemoryContext memory; /* holds what PostGIS caches between calls */
	Oid			  schema;
	Oid			  geometry;
	Oid			  geography;
	bool		  is_found[POSTGIS_FUNCTION_COUNT];
	FmgrInfo	  functions[POSTGIS_FUNCTION_COUNT];
} postgis;

/* Dropping, moving or updating PostGIS always changes functions. */
static void
on_function_change(Datum argument, int cache, uint32 hash)
{
	postgis.is_current = false;
}

static Oid
find_schema(void)
{
	Relation	extensions = table_open(ExtensionRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple	tuple;
	Oid			schema;

	ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
				CStringGetDatum("postgis"));
	scan = systable_beginscan(extensions, ExtensionNameIndexId, true, NULL, 1, &key);
	tuple = systable_getnext(scan);
	if (!HeapTupleIsValid(tuple))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("extension \"postgis\" is not installed in this database"));
	schema = ((Form_pg_extension) GETSTRUCT(tuple))->extnamespace;
	systable_endscan(scan);
	table_close(extensions, AccessShareLock);
	return schema;
}

static Oid
find_type(const char *name)
{
	return GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum(name),
						   ObjectIdGetDatum(postgis.schema));
}

static inline void
find_postgis(void)
{
	if (likely(postgis.is_current))
		return;
	if (postgis.memory == NULL)
	{
		postgis.memory =
			AllocSetContextCreate(TopMemoryContext, "sqm PostGIS functions", ALLOCSET_SMALL_SIZES);
		CacheRegisterSyscacheCallback(PROCOID, on_function_change, 0);
	}

	/* A caller may hold one of these while it works out the arguments, so each stays callable. */
	for (int function = 0; function < POSTGIS_FUNCTION_COUNT; function++)
	{
		postgis.is_found[function] = false;
		postgis.functions[function].fn_extra = NULL;
	}
	MemoryContextReset(postgis.memory);
	postgis.schema = find_schema();
	postgis.geometry = find_type("geometry");
	postgis.geography = find_type("geography");
	postgis.is_current = true;
}

static Oid
find_function(PostgisFunction function)
{
	const Oid *declared = signatures[function].arguments;
	Oid		   types[MAX_ARGUMENTS];
	int		   count;
	oidvector *arguments;
	Oid		   found;

	for (count = 0; count < MAX_ARGUMENTS && OidIsValid(declared[count]); count++)
		types[count] = declared[count] == GEOMETRY	  ? postgis.geometry
					   : declared[count] == GEOGRAPHY ? postgis.geography
													  : declared[count];
	arguments = buildoidvector(types, count);
	found = GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid,
							CStringGetDatum(signatures[function].name), PointerGetDatum(arguments),
							ObjectIdGetDatum(postgis.schema));
	pfree(arguments);
	if (!OidIsValid(found))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("PostGIS lacks the function %s", signatures[function].name),
				errhint("sqm needs PostGIS 3."));
	return found;
}

FmgrInfo *
postgis_function(PostgisFunction function)
{
	FmgrInfo *info = &postgis.functions[function];

	find_postgis();
	if (unlikely(!postgis.is_found[function]))
	{
		fmgr_info_cxt(find_function(function), info, postgis.memory);
		postgis.is_found[function] = true;
	}
	return info;
}

Oid
postgis_schema(void)
{
	find_postgis();
	return postgis.schema;
}

Oid
geometry_type(void)
{
	find_postgis();
	return postgis.geometry;
}

Oid
geography_type(void)
{
	find_postgis();
	return postgis.geography;
}

bool
function_is_of_postgis(Oid function)
{
	return getExtensionOfObject(ProcedureRelationId, function) ==
		   get_extension_oid("postgis", false);
}

int32
geometry_srid(Datum geometry)
{
	return DatumGetInt32(FunctionCall1(postgis_function(ST_SRID), geometry));
}

Datum
geometry_transform(Datum geometry, int32 srid)
{
	return FunctionCall2(postgis_function(ST_TRANSFORM), geometry, Int32GetDatum(srid));
}

Datum
geometry_with_srid(Datum geometry, int32 srid)
{
	return FunctionCall2(postgis_function(ST_SET_SRID), geometry, Int32GetDatum(srid));
}

Datum
geometry_from_geography(Datum geography)
{
	return FunctionCall1(postgis_function(ST_FROM_GEOGRAPHY), geography);
}

Datum
geography_from_geometry(Datum geometry)
{
	return FunctionCall1(postgis_function(ST_AS_GEOGRAPHY), geometry);
}

Datum
geometry_boundary(Datum geometry)
{
	return FunctionCall1(postgis_function(ST_BOUNDARY), geometry);
}

Datum
geometry_buffer(Datum geometry, double distance, int segments_per_quarter)
{
	return FunctionCall3(postgis_function(ST_BUFFER), geometry, Float8GetDatum(distance),
						 CStringGetTextDatum(psprintf("quad_segs=%d", segments_per_quarter)));
}

Datum
geometry_clockwise(Datum geometry)
{
	return FunctionCall1(postgis_function(ST_FORCE_POLYGON_CW), geometry);
}

Datum
geometry_point(double x, double y, int32 srid)
{
	Datum point =
		FunctionCall2(postgis_function(ST_MAKE_POINT), Float8GetDatum(x), Float8GetDatum(y));

	return srid == 0 ? point : geometry_with_srid(point, srid);
}

Datum
geometry_box(double x_min, double y_min, double x_max, double y_max, int32 srid)
{
	return FunctionCall5(postgis_function(ST_MAKE_ENVELOPE), Float8GetDatum(x_min),
						 Float8GetDatum(y_min), Float8GetDatum(x_max), Float8GetDatum(y_max),
						 Int32GetDatum(srid));
}

static inline text *
type_text(Datum geometry)
{
	return (text *) DatumGetPointer(FunctionCall1(postgis_function(ST_GEOMETRY_TYPE), geometry));
}

char *
geometry_type_name(Datum geometry)
{
	return text_to_cstring(type_text(geometry)) + strlen("ST_");
}

bool
geometry_has_type(Datum geometry, const char *name)
{
	text  *type = type_text(geometry);
	size_t length = strlen(name);
	bool   matches = VARSIZE(type) - VARHDRSZ == length && memcmp(VARDATA(type), name, length) == 0;

	pfree(type);
	return matches;
}

/* False for an empty point, whose coordinates are NULL. */
static inline bool
point_coordinate(PostgisFunction accessor, Datum point, double *coordinate)
{
	LOCAL_FCINFO(call, 1);
	Datum result;

	InitFunctionCallInfoData(*call, postgis_function(accessor), 1, InvalidOid, NULL, NULL);
	call->args[0] = (NullableDatum){point, false};
	result = FunctionCallInvoke(call);
	if (call->isnull)
		return false;
	*coordinate = DatumGetFloat8(result);
	return true;
}

/*
 * Every PostGIS stores a plain point so: 21 bits of SRID, flags, the type, the number of points and
 * the coordinates. Three calls into PostGIS would cost a writer more than all else that it does.
 */
typedef struct StoredPoint
{
	uint8  srid[3];
	uint8  flags;
	uint32 type;
	uint32 count;
} StoredPoint;

#define STORED_Z_FLAG 0x01
#define STORED_BOX_OR_MORE_FLAGS 0x14
#define WKB_POINT 1
#define WKB_MULTIPOINT 4

bool
stored_point_xy(Datum datum, double *x, double *y, int32 *srid)
{
	const struct varlena *stored = (const struct varlena *) DatumGetPointer(datum);
	StoredPoint			  point;

	if (VARATT_IS_EXTERNAL(stored) || VARATT_IS_COMPRESSED(stored) ||
		VARSIZE_ANY_EXHDR(stored) < sizeof(point) + 2 * sizeof(double))
		return false;
	memcpy(&point, VARDATA_ANY(stored), sizeof(point));
	if ((point.flags & STORED_BOX_OR_MORE_FLAGS) != 0 || point.type != WKB_POINT ||
		point.count != 1 || point.srid[0] > 0x0F)
		return false;
	memcpy(x, VARDATA_ANY(stored) + sizeof(point), sizeof(double));
	memcpy(y, VARDATA_ANY(stored) + sizeof(point) + sizeof(double), sizeof(double));
	*srid = point.srid[0] << 16 | point.srid[1] << 8 | point.srid[2];
	return isfinite(*x) && isfinite(*y);
}

bool
stored_has_z(Datum datum)
{
	return (VARDATA_ANY(DatumGetPointer(datum))[offsetof(StoredPoint, flags)] & STORED_Z_FLAG) != 0;
}

/* The members of a stored multipoint come last in it, after its box if it has one. */
typedef struct StoredMember
{
	uint32 type;
	uint32 count;
	double x;
	double y;
} StoredMember;

/*
 * They travel as a multipoint. A line would be quicker, but PostGIS gives PROJ another epoch for
 * its vertices than for a point, and between ITRF and a national datum that is up to 120 m.
 */
void
points_transform(double *xs, double *ys, size_t count, int32 from_srid, int32 to_srid)
{
	size_t		  members_size = count * sizeof(StoredMember);
	size_t		  size = VARHDRSZ + sizeof(StoredPoint) + members_size;
	char		 *stored = palloc(size);
	StoredPoint	 *head = (StoredPoint *) VARDATA(stored);
	StoredMember *members = (StoredMember *) (stored + size - members_size);

	SET_VARSIZE(stored, size);
	memcpy(head, VARDATA(DatumGetPointer(geometry_point(0, 0, from_srid))), sizeof(StoredPoint));
	head->type = WKB_MULTIPOINT;
	head->count = count;
	for (size_t i = 0; i < count; i++)
		members[i] = (StoredMember){WKB_POINT, 1, xs[i], ys[i]};

	stored = DatumGetPointer(geometry_transform(PointerGetDatum(stored), to_srid));
	members = (StoredMember *) (stored + VARSIZE(stored) - members_size);
	for (size_t i = 0; i < count; i++)
	{
		xs[i] = members[i].x;
		ys[i] = members[i].y;
	}
}

bool
geometry_point_xy(Datum geometry, double *x, double *y)
{
	Datum plain;
	bool  found;

	if (stored_point_xy(geometry, x, y, &(int32){0}))
		return true;
	plain = PointerGetDatum(PG_DETOAST_DATUM(geometry));
	found = geometry_has_type(plain, "ST_Point") && point_coordinate(ST_X, plain, x) &&
			point_coordinate(ST_Y, plain, y);

	if (plain != geometry)
		pfree(DatumGetPointer(plain));
	return found;
}

bool
geometry_is_empty(Datum geometry)
{
	return DatumGetBool(FunctionCall1(postgis_function(ST_IS_EMPTY), geometry));
}
