/* Checks on what users give when they define a stream. */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "api/arguments.h"
#include "api/geometry/postgis.h"
#include "api/grid/cell.h"
#include "stream/source/columns.h"
#include "stream/source/row.h"

#define MIN_UNIT_WINDOW INT64CONST(1000)
#define MAX_UNIT_WINDOW (3660 * USECS_PER_DAY)
#define MAX_AGE_YEARS 1000

/* An eighth of the way round the world. Whoever asks for more was thinking of metres. */
#define MAX_CELL_DEGREES 45

static const char *
argument_name(char *const columns[SOURCE_COLUMNS], SourceColumn role)
{
	static const char *const names[MORE_MEASURES] = {"value_column", "time_column", "geom_column",
													 "x_column",	 "y_column",	"label_column"};
	bool has_several = columns[MORE_MEASURES] != NULL || columns[MORE_DIMENSIONS] != NULL;

	if (role >= MORE_DIMENSIONS || (role == COLUMN_LABEL && has_several))
		return "dimensions";
	return role >= MORE_MEASURES || (role == COLUMN_VALUE && has_several) ? "measures"
																		  : names[role];
}

void
check_unit_window(const Interval *unit_window)
{
	int64 length = positive_interval_microseconds(unit_window, "unit_window");

	if (length < MIN_UNIT_WINDOW || length > MAX_UNIT_WINDOW)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("unit_window must be between 1 millisecond and 3660 days, not \"%s\"",
					   interval_text(unit_window)));
}

static void
check_age(const Interval *age, const char *name)
{
	if (age != NULL &&
		(age->month < 0 || age->day < 0 || age->time < 0 ||
		 age->month / 12.0 + (age->day + (double) age->time / USECS_PER_DAY) / 365 > MAX_AGE_YEARS))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be between 0 and %d years, not \"%s\"", name, MAX_AGE_YEARS,
					   interval_text(age)));
}

void
check_ageing(const Interval *seal_after, const Interval *coarsen_after, const Interval *retention,
			 const Interval *coarsen_to, int64 unit_window)
{
	int64 coarse = positive_interval_microseconds(coarsen_to, "coarsen_to");

	check_age(seal_after, "seal_after");
	check_age(coarsen_after, "coarsen_after");
	check_age(retention, "retention");
	check_age(coarsen_to, "coarsen_to");
	if (coarsen_after != NULL && coarse % unit_window != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("coarsen_to must be a multiple of unit_window, not \"%s\"",
					   interval_text(coarsen_to)),
				errhint("It is set when the stream is created."));
}

static Oid
column_type(Oid source, char *const columns[SOURCE_COLUMNS], SourceColumn role, int32 *typmod)
{
	AttrNumber number = get_attnum(source, columns[role]);
	Oid		   type;
	Oid		   collation;

	if (number <= 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column \"%s\" of relation \"%s\" does not exist", columns[role],
					   get_rel_name(source)),
				columns[role][0] == '{'
					? errhint("Give an array of columns by name, as in measures => '{a,b}'.")
					: errhint("Name the right one with %s.", argument_name(columns, role)));
	get_atttypetypmodcoll(source, number, &type, typmod, &collation);
	return getBaseTypeAndTypmod(type, typmod);
}

static void
require_type(bool is_right, char *const columns[SOURCE_COLUMNS], SourceColumn role, Oid type,
			 const char *allowed)
{
	if (!is_right)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("%s \"%s\" must be %s, not %s", argument_name(columns, role), columns[role],
					   allowed, format_type_be(type)));
}

static void
check_time_column(Oid source, char *const columns[SOURCE_COLUMNS], const char *timezone)
{
	int32 typmod;
	Oid	  type = column_type(source, columns, COLUMN_TIME, &typmod);

	require_type(type == TIMESTAMPTZOID || type == TIMESTAMPOID, columns, COLUMN_TIME, type,
				 "timestamptz or timestamp");
	if (type == TIMESTAMPOID && timezone == NULL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("timezone must be given, because column \"%s\" has none", columns[COLUMN_TIME]));
	if (type == TIMESTAMPTZOID && timezone != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("timezone must be NULL, because column \"%s\" is a timestamptz",
					   columns[COLUMN_TIME]));
}

int32
check_source_columns(Oid source, char *const columns[SOURCE_COLUMNS], const char *timezone)
{
	int32 typmod;
	int32 srid;
	Oid	  type;

	for (SourceColumn role = 0; role < SOURCE_COLUMNS; role++)
	{
		if (columns[role] == NULL || role == COLUMN_TIME || role == COLUMN_GEOM)
			continue;
		type = column_type(source, columns, role, &typmod);
		if (role == COLUMN_LABEL || role >= MORE_DIMENSIONS)
			require_type(is_label_type(type), columns, role, type,
						 "text, an integer, a boolean, an enum or a uuid");
		else
			require_type(is_number_type(type), columns, role, type, "of a numeric type");
	}
	check_time_column(source, columns, timezone);
	if (columns[COLUMN_GEOM] == NULL)
		return LONGITUDE_LATITUDE_SRID;

	type = column_type(source, columns, COLUMN_GEOM, &typmod);
	require_type(type == geometry_type() || type == geography_type(), columns, COLUMN_GEOM, type,
				 "geometry or geography");
	if (!declares_points(typmod))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("geom_column \"%s\" must hold points, not %s", columns[COLUMN_GEOM],
					   format_type_with_typemod(type, typmod)));
	srid = declared_srid(type, typmod);
	if (srid == 0)
		stored_srid(source, columns[COLUMN_GEOM], &srid);
	return srid;
}

void
check_columns_are_stored(const Stream *stream)
{
	Bitmapset *columns = stream_layout(stream)->columns;

	for (int column = -1; (column = bms_next_member(columns, column)) >= 0;)
	{
		char generated = get_attgenerated(stream->source, (AttrNumber) column);

		if (generated != '\0' && generated != ATTRIBUTE_GENERATED_STORED)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("stream \"%s\" cannot use \"%s\", which is a virtual generated column",
						   stream->name, get_attname(stream->source, (AttrNumber) column, false)),
					errdetail("Triggers do not see the values of such columns."),
					errhint("Use a column that is GENERATED ALWAYS AS (...) STORED."));
	}
}

void
check_grid(double cell_size, int32 srid)
{
	List *systems;

	check_cell_size(cell_size, "cell_size");
	if (srid == 0)
		return;
	systems = CATALOG_SQL(psprintf("SELECT FROM %s.spatial_ref_sys WHERE srid = $1",
								   quote_identifier(get_namespace_name(postgis_schema()))),
						  SQL_INT4(srid));
	if (systems == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("srid must be 0 or one in spatial_ref_sys, not %d", srid));
	if (cell_size > MAX_CELL_DEGREES && srid_is_in_degrees(srid))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cell_size must be at most %d, not %g, because SRID %d is in degrees",
				   MAX_CELL_DEGREES, cell_size, srid),
			errhint("For a size in metres, give a projected srid. One degree is up to 111 km."));
}

void
check_detail_age(const Interval *keep, const char *name)
{
	if (keep != NULL && (keep->time < 0 || keep->day < 0 || keep->month < 0))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be zero or more, not \"%s\"", name, interval_text(keep)));
	if (!age_is_zero(keep))
		check_age(keep, name);
}
