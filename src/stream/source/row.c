/* From a row of the source to a reading. */
#include "postgres.h"

#include "access/transam.h"
#include "executor/executor.h"
#include "executor/spi.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "api/geometry/postgis.h"
#include "stream/source/guard.h"
#include "stream/source/label.h"
#include "stream/source/row.h"
#include "stream/source/transform.h"
#include "stream/source/zone.h"

struct RowReader
{
	const Stream *stream;
	int			  positions[SOURCE_COLUMNS]; /* from 0; -1 for those not used */
	Oid			  types[SOURCE_COLUMNS];
	int			  last_column;
	bool		  is_geography;
	GridTransform transform;
	Zone		  zone;
	int64		  window; /* the latest row's, which most rows share */
	TimestampTz	  window_start;
	Oid			  label_outputs[MAX_DIMENSIONS]; /* InvalidOid if the label is text already */

	Node		*filter;
	ExprState	*compiled_filter; /* NULL if it could not be compiled */
	bool		 filter_is_safe;  /* it runs no user's code, and cannot fail */
	ExprContext *filter_context;
	bool		 passed;

	ErrorData *fault; /* of the last row that was ROW_UNKNOWN */
};

bool
is_number_type(Oid type)
{
	return type == FLOAT8OID || type == FLOAT4OID || type == INT2OID || type == INT4OID ||
		   type == INT8OID || type == NUMERICOID;
}

static bool
is_text_type(Oid type)
{
	return type == TEXTOID || type == VARCHAROID || type == BPCHAROID;
}

/* Types whose text does not depend on any setting. */
bool
is_label_type(Oid type)
{
	return is_text_type(type) || type == NAMEOID || type == INT2OID || type == INT4OID ||
		   type == INT8OID || type == UUIDOID || type == BOOLOID || type_is_enum(type);
}

bool
reading_locate(Reading *reading, const Stream *stream)
{
	if (TIMESTAMP_NOT_FINITE(reading->time))
		return false;
	reading->window = window_number(reading->time, stream->unit_window);
	return cell_of_point(reading->x, reading->y, stream->cell_size, &reading->cell);
}

static int
find_column(RowReader *reader, TupleDesc shape, const char *name)
{
	int number = SPI_fnumber(shape, name);

	if (number <= 0)
		elog(ERROR, "the source of stream \"%s\" has no column \"%s\"", reader->stream->name, name);
	reader->last_column = Max(reader->last_column, number);
	return number;
}

static bool
is_not_leakproof(Oid function, void *unused)
{
	return !get_func_leakproof(function);
}

/* Whether an expression could fail, or run a user's code. What is not known here could. */
static bool
needs_guard(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	return !runs_only_its_functions(node) ||
		   check_functions_in_node(node, is_not_leakproof, NULL) ||
		   expression_tree_walker(node, needs_guard, NULL);
}

static void
compile_filter(void *argument)
{
	RowReader *reader = argument;
	Expr	  *simplified = expression_planner((Expr *) reader->filter);

	reader->filter_is_safe =
		!needs_guard((Node *) simplified, NULL) && !contain_mutable_functions((Node *) simplified);
	reader->compiled_filter = ExecInitQual(list_make1(simplified), NULL);
}

static void
prepare_filter(RowReader *reader, const Layout *layout, TupleDesc shape)
{
	reader->filter = copyObjectImpl(layout->filter);
	foreach_ptr (Var, column, pull_var_clause(reader->filter, 0))
		column->varattno = find_column(
			reader, shape, get_attname(reader->stream->source, column->varattno, false));
	reader->filter_context = CreateStandaloneExprContext();
	reader->fault = run_guarded(reader->stream->owner, compile_filter, reader);
}

static bool
types_are_readable(const Layout *layout, const Stream *stream)
{
	const Oid *types = layout->types;

	if (layout->names[COLUMN_GEOM] != NULL
			? types[COLUMN_GEOM] != geometry_type() && types[COLUMN_GEOM] != geography_type()
			: !is_number_type(types[COLUMN_X]) || !is_number_type(types[COLUMN_Y]))
		return false;
	for (int m = 0; m < stream->arity.measures; m++)
		if (!is_number_type(types[measure_column(m)]))
			return false;
	for (int d = 0; d < stream->arity.dimensions; d++)
		if (layout->names[dimension_column(d)] != NULL &&
			!is_label_type(types[dimension_column(d)]))
			return false;
	return types[COLUMN_TIME] == (stream->timezone ? TIMESTAMPOID : TIMESTAMPTZOID);
}

RowReader *
row_reader_create(const Stream *stream, const Layout *layout, TupleDesc shape)
{
	RowReader *reader = palloc0(sizeof(RowReader));
	bool	   is_varlena;

	if (!types_are_readable(layout, stream))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("the columns of stream \"%s\" no longer have usable types", stream->name));

	reader->stream = stream;
	for (int role = 0; role < SOURCE_COLUMNS; role++)
	{
		const char *name = layout->names[role];

		reader->positions[role] = name ? find_column(reader, shape, name) - 1 : -1;
		reader->types[role] = layout->types[role];
	}
	reader->is_geography = layout->types[COLUMN_GEOM] == geography_type();
	reader->transform =
		(GridTransform){.stream = stream, .column_srid = layout_srid(layout, stream)};
	if (stream->timezone != NULL)
		reader->zone = zone_named(stream->timezone);
	for (int d = 0; d < stream->arity.dimensions; d++)
		if (layout->names[dimension_column(d)] != NULL &&
			!is_text_type(layout->types[dimension_column(d)]))
			getTypeOutputInfo(layout->types[dimension_column(d)], &reader->label_outputs[d],
							  &is_varlena);
	if (layout->filter != NULL)
		prepare_filter(reader, layout, shape);
	return reader;
}

static bool
is_user_function(Oid function, void *unused)
{
	return function >= FirstNormalObjectId;
}

static bool
calls_user_function(Node *node, void *unused)
{
	return node != NULL && (check_functions_in_node(node, is_user_function, NULL) ||
							expression_tree_walker(node, calls_user_function, NULL));
}

bool
row_reader_is_reusable(const RowReader *reader)
{
	return reader->filter == NULL || (reader->compiled_filter != NULL && reader->filter_is_safe &&
									  !calls_user_function(reader->filter, NULL));
}

/* PostGIS may have forgotten the projection since. */
void
row_reader_restart(RowReader *reader)
{
	reader->transform.loaded_srid = 0;
	reader->fault = NULL;
}

static RowOutcome
blame_definition(RowReader *reader, ErrorData *error)
{
	reader->fault = error;
	return ROW_UNKNOWN;
}

static RowOutcome
run_for_row(RowReader *reader, void (*step)(void *), void *argument)
{
	ErrorData *error = run_guarded(reader->stream->owner, step, argument);

	if (error == NULL)
		return ROW_READ;
	return is_fault_of_definition(error) ? blame_definition(reader, error) : ROW_SKIPPED;
}

static void
evaluate_filter(void *argument)
{
	RowReader *reader = argument;

	reader->passed = ExecQualAndReset(reader->compiled_filter, reader->filter_context);
}

static RowOutcome
apply_filter(RowReader *reader, TupleTableSlot *row)
{
	RowOutcome outcome = ROW_READ;

	if (reader->compiled_filter == NULL)
		return ROW_UNKNOWN;
	reader->filter_context->ecxt_scantuple = row;
	if (reader->filter_is_safe)
		evaluate_filter(reader);
	else
		outcome = run_for_row(reader, evaluate_filter, reader);
	return outcome == ROW_READ && !reader->passed ? ROW_FILTERED : outcome;
}

static inline bool
take_datum(const RowReader *reader, const TupleTableSlot *row, SourceColumn role, Datum *datum)
{
	*datum = row->tts_values[reader->positions[role]];
	return !row->tts_isnull[reader->positions[role]];
}

static inline bool
take_number(const RowReader *reader, const TupleTableSlot *row, SourceColumn role, double *number)
{
	Datum datum;

	if (!take_datum(reader, row, role, &datum))
		return false;
	switch (reader->types[role])
	{
		case FLOAT8OID:
			*number = DatumGetFloat8(datum);
			break;
		case FLOAT4OID:
			*number = DatumGetFloat4(datum);
			break;
		case INT2OID:
			*number = DatumGetInt16(datum);
			break;
		case INT4OID:
			*number = DatumGetInt32(datum);
			break;
		case INT8OID:
			*number = (double) DatumGetInt64(datum);
			break;
		default:
			*number = DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, datum));
	}
	return true;
}

static bool
take_time(const RowReader *reader, const TupleTableSlot *row, TimestampTz *time)
{
	Datum datum;

	*time = NULL_TIME;
	if (!take_datum(reader, row, COLUMN_TIME, &datum))
		return false;
	*time = DatumGetTimestamp(datum);
	if (reader->stream->timezone == NULL)
		return true;
	if (!local_time_converts(*time))
		return false;
	*time = zone_instant(&reader->zone, *time);
	return true;
}

static inline RowOutcome
skip(Reading *reading, SkipCause cause)
{
	reading->skip_cause = cause;
	return ROW_SKIPPED;
}

static RowOutcome
take_position(RowReader *reader, const TupleTableSlot *row, bool may_defer, Reading *reading)
{
	int32	   grid_srid = reader->stream->srid;
	int32	   srid = LONGITUDE_LATITUDE_SRID;
	Datum	   point = 0;
	ErrorData *fault;

	if (reader->positions[COLUMN_GEOM] < 0)
	{
		if (!take_number(reader, row, COLUMN_X, &reading->x) ||
			!take_number(reader, row, COLUMN_Y, &reading->y))
			return skip(reading, SKIP_NO_POSITION);
	}
	else
	{
		if (!take_datum(reader, row, COLUMN_GEOM, &point))
			return skip(reading, SKIP_NO_POSITION);
		if (!stored_point_xy(point, &reading->x, &reading->y, &srid) ||
			(srid == 0 && reader->is_geography))
		{
			point = reader->is_geography ? geometry_from_geography(point)
										 : PointerGetDatum(PG_DETOAST_DATUM(point));
			if (!geometry_point_xy(point, &reading->x, &reading->y))
				return skip(reading,
							geometry_is_empty(point) ? SKIP_NO_POSITION : SKIP_NOT_A_POINT);
			srid = geometry_srid(point);
		}
	}

	reading->source = (SourcePoint){0};
	if (grid_srid == 0 || srid == 0 || srid == grid_srid)
		return ROW_READ;

	/* Detail has no Z, so a point that needs one is known only by where it is in the grid. */
	if (point == 0 || !point_needs_z(&reader->transform, point, srid))
	{
		reading->source = (SourcePoint){reading->x, reading->y, srid};
		if (may_defer && srid == reader->transform.loaded_srid && reading->present != 0)
			return ROW_UNLOCATED;
		point = geometry_point(reading->x, reading->y, srid);
	}
	if (position_to_grid(&reader->transform, point, srid, &reading->x, &reading->y, &fault))
		return ROW_READ;
	return fault != NULL ? blame_definition(reader, fault) : skip(reading, SKIP_NO_TRANSFORM);
}

static char *
integer_text(Oid type, Datum datum)
{
	char *text = palloc(MAXINT8LEN + 1);

	pg_lltoa(type == INT8OID   ? DatumGetInt64(datum)
			 : type == INT4OID ? DatumGetInt32(datum)
							   : DatumGetInt16(datum),
			 text);
	return text;
}

/* As a cast to text would give it. */
static Label
take_label(const RowReader *reader, const TupleTableSlot *row, int dimension)
{
	SourceColumn role = dimension_column(dimension);
	Datum		 datum;
	Label		 label;

	if (reader->positions[role] < 0 || !take_datum(reader, row, role, &datum))
		return NO_LABEL;
	if (OidIsValid(reader->label_outputs[dimension]))
	{
		if (reader->types[role] == BOOLOID)
			label.text = DatumGetBool(datum) ? "true" : "false";
		else if (label_kind(reader->types[role]) == LABEL_NUMBER)
			label.text = integer_text(reader->types[role], datum);
		else
			label.text = OidOutputFunctionCall(reader->label_outputs[dimension], datum);
		label.length = strlen(label.text);
		return label;
	}
	label = label_from_text(datum);
	if (reader->types[role] == BPCHAROID)
		label.length = bpchartruelen((char *) label.text, (int) label.length);
	return label;
}

static inline int64
window_of(RowReader *reader, TimestampTz time)
{
	int64 width = reader->stream->unit_window;

	if ((uint64) time - (uint64) reader->window_start >= (uint64) width)
	{
		reader->window = window_number(time, width);
		reader->window_start = reader->window * width;
	}
	return reader->window;
}

static inline RowOutcome
read_row(RowReader *reader, TupleTableSlot *row, WindowRange deferrable, Reading *reading)
{
	RowOutcome outcome;

	slot_getsomeattrs(row, reader->last_column);
	outcome = reader->filter ? apply_filter(reader, row) : ROW_READ;
	if (outcome == ROW_FILTERED)
		return outcome;
	if (outcome == ROW_SKIPPED)
		return skip(reading, SKIP_FILTER_ERROR);
	reading->present = 0;
	for (int m = 0; m < reader->stream->arity.measures; m++)
		if (take_number(reader, row, measure_column(m), &reading->values[m]))
			reading->present |= 1U << m;
		else
			reading->values[m] = 0;
	if (!take_time(reader, row, &reading->time) || TIMESTAMP_NOT_FINITE(reading->time))
		return skip(reading, SKIP_NO_TIME);
	reading->window = window_of(reader, reading->time);
	if (outcome == ROW_READ)
		outcome = take_position(reader, row, range_holds(deferrable, reading->window), reading);
	if (outcome != ROW_READ && outcome != ROW_UNLOCATED)
		return outcome;
	if (outcome == ROW_READ &&
		!cell_of_point(reading->x, reading->y, reader->stream->cell_size, &reading->cell))
		return skip(reading, SKIP_OFF_GRID);
	for (int d = 0; d < reader->stream->arity.dimensions; d++)
	{
		reading->labels[d] = label_to_stored(reader->stream, take_label(reader, row, d));
		if (reading->labels[d].length > LABEL_MAX_BYTES)
			return skip(reading, SKIP_LONG_LABEL);
	}
	return outcome;
}

RowOutcome
row_read(RowReader *reader, TupleTableSlot *row, Reading *reading)
{
	return read_row(reader, row, NO_WINDOWS, reading);
}

RowOutcome
row_read_deferring(RowReader *reader, TupleTableSlot *row, WindowRange windows, Reading *reading)
{
	return read_row(reader, row, windows, reading);
}

ErrorData *
row_reader_fault(const RowReader *reader)
{
	return reader->fault;
}
