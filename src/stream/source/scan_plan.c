/*
 * The query behind a scan of the source. Its conditions only let the planner
 * prune partitions and use indexes: the caller judges every reading again.
 */
#include "postgres.h"

#include "access/table.h"
#include "optimizer/optimizer.h"
#include "tcop/tcopprot.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "api/compat.h"
#include "api/geometry/postgis.h"
#include "stream/source/guard.h"
#include "stream/source/hypertable.h"
#include "stream/source/sample.h"
#include "stream/source/scan_plan.h"

#define MAX_PERIODS 32
#define MAX_PARAMETERS (2 * MAX_PERIODS + 4)

/* With more runs of cells than this, only their envelope is tried. */
#define MAX_BOXES 1000

/* An envelope is carried to another SRID by this many points a side. */
#define SAMPLES 5

/* What the planner does not know: reading a row, and transforming it, in operators. */
#define READ_OPERATORS 5
#define TRANSFORM_OPERATORS 25

/* On a sphere a wider box no longer follows its parallels. */
#define MAX_GEOGRAPHY_DEGREES 10

typedef struct Envelope
{
	Bounds x;
	Bounds y;
} Envelope;

typedef struct ScanQuery
{
	const SourceScan *scan;
	const Layout	 *layout;
	StringInfoData	  sql;
	ParamListInfo	  parameters;
	int32			  column_srid;
	bool			  is_exact; /* the column's coordinates are the grid's */
	Envelope		  envelope;
} ScanQuery;

static bool
matches_grid(const Stream *stream, const Layout *layout, int32 srid)
{
	return layout->types[COLUMN_GEOM] != geography_type() &&
		   (stream->srid == 0 || stream->srid == srid);
}

bool
source_matches_grid(const Stream *stream)
{
	Layout *layout = stream_layout(stream);

	return matches_grid(stream, layout, layout_srid(layout, stream));
}

static int
add_parameter(ScanQuery *query, Oid type, Datum value)
{
	ParamListInfo parameters = query->parameters;

	parameters->params[parameters->numParams] =
		(ParamExternData){.value = value, .pflags = PARAM_FLAG_CONST, .ptype = type};
	return ++parameters->numParams;
}

static const char *
column(const ScanQuery *query, SourceColumn role)
{
	return quote_identifier(query->layout->names[role]);
}

/* A local time is taken as UTC, and the limit moved out by more than any zone's offset. */
static void
append_time_limit(ScanQuery *query, const char *comparison, TimestampTz limit, int direction)
{
	Oid type = query->layout->types[COLUMN_TIME];

	if (TIMESTAMP_NOT_FINITE(limit))
		return;
	if (type == TIMESTAMPOID)
		limit += direction * USECS_PER_DAY;
	if (IS_VALID_TIMESTAMP(limit))
		appendStringInfo(&query->sql, " AND %s %s $%d", column(query, COLUMN_TIME), comparison,
						 add_parameter(query, type, TimestampGetDatum(limit)));
}

/* A child table need not have its parent's NOT NULL, though a partition or a chunk must. */
static bool
may_lack_time(const ScanQuery *query)
{
	Oid		 source = query->scan->stream->source;
	Relation table = table_open(source, AccessShareLock);
	bool	 may_lack =
		!has_valid_not_null(RelationGetDescr(table), query->layout->numbers[COLUMN_TIME] - 1) ||
		(table->rd_rel->relkind == RELKIND_RELATION && table->rd_rel->relhassubclass &&
		 !is_hypertable(source));

	table_close(table, NoLock);
	return may_lack;
}

static void
begin_query(ScanQuery *query)
{
	const SourceScan *scan = query->scan;
	Oid				  source = scan->stream->source;
	size_t			  group = (scan->period_count + MAX_PERIODS - 1) / MAX_PERIODS;
	const char		 *separator = "SELECT";

	initStringInfo(&query->sql);
	query->parameters = makeParamList(MAX_PARAMETERS);
	query->parameters->numParams = 0;
	for (int number = -1; (number = bms_next_member(query->layout->columns, number)) >= 0;)
	{
		appendStringInfo(&query->sql, "%s %s", separator,
						 quote_identifier(get_attname(source, number, false)));
		separator = ",";
	}
	appendStringInfo(&query->sql, " FROM %s",
					 qualified_relation_name(OidIsValid(scan->relation) ? scan->relation : source));
	if (scan->sampled_share > 0)
		appendStringInfo(&query->sql, " %s AND",
						 sampling_clause(source, query->layout->names, scan->sampled_share));
	else
		appendStringInfoString(&query->sql, " WHERE");
	appendStringInfo(&query->sql, " (%s", scan->period_count == 0 ? "true" : "false");
	for (size_t first = 0; first < scan->period_count; first += group)
	{
		size_t last = Min(first + group, scan->period_count) - 1;

		appendStringInfoString(&query->sql, " OR true");
		append_time_limit(query, ">=", scan->periods[first].start, -1);
		append_time_limit(query, "<", scan->periods[last].end, 1);
	}

	/* Some scan must find the rows that have no time: see gaps.h. */
	if (scan->period_count > 0 && TIMESTAMP_IS_NOBEGIN(scan->periods[0].start) &&
		may_lack_time(query))
		appendStringInfo(&query->sql, " OR %s IS NULL", column(query, COLUMN_TIME));
	appendStringInfoChar(&query->sql, ')');
}

static SourcePlan
plan_query(ScanQuery *query)
{
	SourcePlan plan = {query->sql.data, query->parameters, NULL};
	Oid		   types[MAX_PARAMETERS];
	List	  *queries;

	for (int i = 0; i < plan.parameters->numParams; i++)
		types[i] = plan.parameters->params[i].ptype;
	queries = pg_analyze_and_rewrite_fixedparams(linitial(pg_parse_query(plan.sql)), plan.sql,
												 types, plan.parameters->numParams, NULL);

	/* Citus crashes on a list that has no entries. */
	if (plan.parameters->numParams == 0)
		plan.parameters = NULL;
	plan.statement = pg_plan_query(linitial(queries), plan.sql, 0, plan.parameters);
	return plan;
}

/* The cells from one index to another, with room for the rounding of x / size. */
static Bounds
cell_bounds(int32 first, int32 last, double size)
{
	return (Bounds){(first - 1e-5) * size, (last + 1.00001) * size};
}

static Envelope
envelope_of(const CellId *cells, size_t count, double size)
{
	int32 lowest = PG_INT32_MAX;
	int32 highest = PG_INT32_MIN;

	for (size_t i = 0; i < count; i++)
	{
		lowest = Min(lowest, cell_row(cells[i]));
		highest = Max(highest, cell_row(cells[i]));
	}
	return (Envelope){cell_bounds(cell_column(cells[0]), cell_column(cells[count - 1]), size),
					  cell_bounds(lowest, highest, size)};
}

static Datum
envelope_geometry(Envelope envelope, int32 srid)
{
	return geometry_box(envelope.x.low, envelope.y.low, envelope.x.high, envelope.y.high, srid);
}

static double
part_way(Bounds bounds, double share)
{
	return bounds.low + (bounds.high - bounds.low) * share;
}

/* Carry the envelope to the column's SRID, roughly. */
static void
transform_envelope(void *argument)
{
	ScanQuery *query = argument;
	int32	   grid_srid = query->scan->stream->srid;
	Envelope   found = {{INFINITY, -INFINITY}, {INFINITY, -INFINITY}};

	for (int i = 0; i < SAMPLES * SAMPLES; i++)
	{
		int	   across = i / SAMPLES;
		double x = part_way(query->envelope.x, across / (SAMPLES - 1.0));
		double y = part_way(query->envelope.y, i % SAMPLES / (SAMPLES - 1.0));

		if (grid_srid != 0 && query->column_srid != 0)
			geometry_point_xy(
				geometry_transform(geometry_point(x, y, grid_srid), query->column_srid), &x, &y);
		found.x = (Bounds){Min(found.x.low, x), Max(found.x.high, x)};
		found.y = (Bounds){Min(found.y.low, y), Max(found.y.high, y)};
	}
	query->envelope.x = (Bounds){part_way(found.x, -0.05), part_way(found.x, 1.05)};
	query->envelope.y = (Bounds){part_way(found.y, -0.05), part_way(found.y, 1.05)};
}

/* Set the envelope to that of some cells, as the column has it. False if that cannot be known. */
static bool
find_envelope(ScanQuery *query, const CellId *cells, size_t count)
{
	const SourceScan *scan = query->scan;

	query->envelope = envelope_of(cells, count, scan->stream->cell_size);
	return query->is_exact || (scan->may_miss_rows &&
							   run_guarded(scan->stream->owner, transform_envelope, query) == NULL);
}

static void
append_between(ScanQuery *query, SourceColumn role, Bounds bounds)
{
	int low = add_parameter(query, FLOAT8OID, Float8GetDatum(bounds.low));
	int high = add_parameter(query, FLOAT8OID, Float8GetDatum(bounds.high));

	/* Comparing a numeric would cast it, which fails for one too large. */
	if (query->layout->types[role] == NUMERICOID)
		return;
	appendStringInfo(&query->sql, " AND %s BETWEEN $%d AND $%d", column(query, role), low, high);
}

static void
append_envelope(ScanQuery *query, const char *postgis)
{
	Envelope box = query->envelope;
	bool	 is_geography = query->layout->types[COLUMN_GEOM] == geography_type();

	if (query->layout->names[COLUMN_GEOM] == NULL)
	{
		append_between(query, COLUMN_X, box.x);
		append_between(query, COLUMN_Y, box.y);
		return;
	}
	if (is_geography && !(box.x.high - box.x.low < MAX_GEOGRAPHY_DEGREES &&
						  box.y.high - box.y.low < MAX_GEOGRAPHY_DEGREES && box.x.low > -180 &&
						  box.x.high < 180 && box.y.low > -90 && box.y.high < 90))
		return;
	appendStringInfo(
		&query->sql, " AND %s OPERATOR(%s.&&) $%d::%s.%s", column(query, COLUMN_GEOM), postgis,
		add_parameter(query, geometry_type(), envelope_geometry(box, query->column_srid)), postgis,
		is_geography ? "geography" : "geometry");
}

/* A box for each run of cells in a column. False if there are too many, or just one. */
static bool
append_boxes(ScanQuery *query, const char *postgis)
{
	const SourceScan *scan = query->scan;
	ArrayBuildState	 *boxes = initArrayResult(geometry_type(), CurrentMemoryContext, false);

	for (size_t first = 0, end; first < scan->cell_count; first = end)
	{
		if (boxes->nelems == MAX_BOXES)
			return false;
		for (end = first + 1;
			 end < scan->cell_count && scan->cells[end] == scan->cells[end - 1] + 1;)
			end++;
		if (!find_envelope(query, scan->cells + first, end - first))
			return false;
		accumArrayResult(boxes, envelope_geometry(query->envelope, query->column_srid), false,
						 geometry_type(), CurrentMemoryContext);
	}
	appendStringInfo(&query->sql, " AND %s OPERATOR(%s.&&) ANY ($%d)", column(query, COLUMN_GEOM),
					 postgis,
					 add_parameter(query, get_array_type(geometry_type()),
								   makeArrayResult(boxes, CurrentMemoryContext)));
	return boxes->nelems > 1;
}

static double
full_cost(const ScanQuery *query, SourcePlan plan)
{
	const Plan *tree = plan.statement->planTree;
	int			operators = READ_OPERATORS + (query->is_exact ? 0 : TRANSFORM_OPERATORS);

	return tree->total_cost + tree->plan_rows * operators * cpu_operator_cost;
}

SourcePlan
source_plan(const SourceScan *scan, const Layout *layout)
{
	const char *postgis = quote_identifier(get_namespace_name(postgis_schema()));
	ScanQuery	query = {.scan = scan, .layout = layout};
	SourcePlan	plan;
	SourcePlan	by_time;

	begin_query(&query);
	if (scan->cell_count == 0)
		return plan_query(&query);

	query.column_srid = layout_srid(layout, scan->stream);
	query.is_exact = matches_grid(scan->stream, layout, query.column_srid);
	if (find_envelope(&query, scan->cells, scan->cell_count))
		append_envelope(&query, postgis);
	plan = plan_query(&query);
	if (scan->cells_are_corners || layout->types[COLUMN_GEOM] != geometry_type())
		return plan;

	/* A border is a thin ring. An index reads it best box by box; a plain scan does not. */
	begin_query(&query);
	if (append_boxes(&query, postgis))
	{
		SourcePlan by_boxes = plan_query(&query);

		if (full_cost(&query, by_boxes) < full_cost(&query, plan))
			return by_boxes;
	}
	if (!query.is_exact)
		return plan;

	/* Unless an index serves it, testing the envelope takes as long as reading the row. */
	begin_query(&query);
	by_time = plan_query(&query);
	return by_time.statement->planTree->total_cost < plan.statement->planTree->total_cost ? by_time
																						  : plan;
}
