/* The rows of _sqm_shapes, and what else a reshape changes in the catalog. */
#include "postgres.h"

#include "api/arguments.h"
#include "stream/catalog/shapes.h"
#include "stream/catalog/sql.h"

static void
read_numbers(const SqlRow *row, const char *column, int16 *numbers, int most)
{
	int			 count;
	const int64 *stored = int8_elements(DatumGetArrayTypeP(row_value(row, column)), column, &count);

	for (int i = 0; i < most; i++)
		numbers[i] = (int16) (i < count ? stored[i] : NO_SUCH_COLUMN);
}

static SqlArgument
numbers_argument(const int16 *numbers, int count)
{
	Datum elements[MAX_MEASURES];

	for (int i = 0; i < count; i++)
		elements[i] = Int64GetDatum(numbers[i]);
	return (SqlArgument){INT8ARRAYOID,
						 PointerGetDatum(construct_array(elements, count, INT8OID, sizeof(int64),
														 FLOAT8PASSBYVAL, TYPALIGN_DOUBLE)),
						 false};
}

static FormerShape *
shape_from_row(const Stream *stream, const SqlRow *row)
{
	FormerShape *shape = palloc0(sizeof(FormerShape));

	shape->stream = (Stream){.id = -row_int8(row, "store"),
							 .store = row_int8(row, "store"),
							 .successor = stream,
							 .name = stream->name,
							 .definition_view = stream->definition_view,
							 .owner = stream->owner,
							 .cell_size = row_float8(row, "cell_size"),
							 .srid = stream->srid,
							 .epsilon = row_float8(row, "epsilon"),
							 .arity = {DatumGetInt32(row_value(row, "measures")),
									   DatumGetInt32(row_value(row, "dimensions"))},
							 .label_encoding = stream->label_encoding,
							 .sealed_before = row_int8(row, "sealed_before"),
							 .coarsened_before = row_int8(row, "coarsened_before"),
							 .expired_before = row_int8(row, "expired_before"),
							 .retained_from = DT_NOBEGIN,
							 .tiered_before = row_int8(row, "tiered_before"),
							 .detail_from = row_int8(row, "detail_from"),
							 .last_layer = stream->last_layer};
	stream_set_windows(&shape->stream, row_interval(row, "unit_window"),
					   row_interval(row, "coarsen_to"));
	read_numbers(row, "measure_numbers", shape->columns.measures, MAX_MEASURES);
	read_numbers(row, "dimension_numbers", shape->columns.dimensions, MAX_DIMENSIONS);
	shape->end = row_int8(row, "end_window");
	shape->converted_before = row_int8(row, "converted_before");
	return shape;
}

List *
former_shapes(const Stream *stream)
{
	List *shapes = NIL;

	if (stream->store == stream->id || stream->successor != NULL)
		return NIL;
	foreach_ptr (const SqlRow, row,
				 rows_by_key("_sqm_shapes", "_sqm_shapes_pkey", SQL_INT8(stream->id)))
		shapes = lappend(shapes, shape_from_row(stream, row));
	return shapes;
}

void
former_shape_save(const FormerShape *shape)
{
	const Stream *own = &shape->stream;

#define STATE                                                                                      \
	"(coarsened_before, expired_before, tiered_before, detail_from, end_window, converted_before)"
	CATALOG_SQL("UPDATE @._sqm_shapes SET " STATE " = ($3, $4, $5, $6, $7, $8) "
				"WHERE stream = $1 AND store = $2 AND " STATE " <> ($3, $4, $5, $6, $7, $8)",
				SQL_INT8(own->successor->id), SQL_INT8(own->store), SQL_INT8(own->coarsened_before),
				SQL_INT8(own->expired_before), SQL_INT8(own->tiered_before),
				SQL_INT8(own->detail_from), SQL_INT8(shape->end),
				SQL_INT8(shape->converted_before));
}

void
former_shape_delete(const FormerShape *shape)
{
	CATALOG_SQL("DELETE FROM @._sqm_shapes WHERE stream = $1 AND store = $2",
				SQL_INT8(shape->stream.successor->id), SQL_INT8(shape->stream.store));
}

static void
renumber(int16 *numbers, const int16 *via, const int16 *from, int count)
{
	for (int i = 0; i < count; i++)
		numbers[i] = (int16) (via[i] == NO_SUCH_COLUMN ? NO_SUCH_COLUMN : from[via[i]]);
}

static void
save_columns(const Stream *stream, int64 store, const ColumnMap *columns)
{
	CATALOG_SQL("UPDATE @._sqm_shapes SET measure_numbers = $3, dimension_numbers = $4 "
				"WHERE stream = $1 AND store = $2",
				SQL_INT8(stream->id), SQL_INT8(store),
				numbers_argument(columns->measures, stream->arity.measures),
				numbers_argument(columns->dimensions, stream->arity.dimensions));
}

void
stream_save_shape(const Stream *stream, const Interval *unit_window, const ColumnMap *columns,
				  int64 end, int64 converted_before)
{
	const Stream *old = stream_by_id(stream->id);

	foreach_ptr (const FormerShape, shape, former_shapes(old))
	{
		ColumnMap joined;

		renumber(joined.measures, columns->measures, shape->columns.measures, MAX_MEASURES);
		renumber(joined.dimensions, columns->dimensions, shape->columns.dimensions, MAX_DIMENSIONS);
		save_columns(stream, shape->stream.store, &joined);
	}

	CATALOG_SQL(
		"INSERT INTO @._sqm_shapes SELECT id, $2, cell_size, epsilon, unit_window, coarsen_to, "
		"measures, dimensions, '{}', '{}', $3, $4, $5, $6, $7, $8, $9 "
		"FROM @._sqm_streams WHERE id = $1",
		SQL_INT8(old->id), SQL_INT8(old->store), SQL_INT8(old->sealed_before),
		SQL_INT8(old->coarsened_before), SQL_INT8(old->expired_before),
		SQL_INT8(old->tiered_before), SQL_INT8(old->detail_from), SQL_INT8(end),
		SQL_INT8(converted_before));
	save_columns(stream, old->store, columns);

	CATALOG_SQL("UPDATE @._sqm_streams SET store = $2, anchor = $3, cell_size = $4, epsilon = $5, "
				"unit_window = coalesce($6, unit_window), coarsen_to = $7, measures = $8, "
				"dimensions = $9, retained_from = nullif($10, '-infinity') WHERE id = $1",
				SQL_INT8(stream->id), SQL_INT8(stream->store), SQL_OID(stream->definition_view),
				SQL_FLOAT8(stream->cell_size), SQL_FLOAT8(stream->epsilon),
				SQL_INTERVAL(unit_window), SQL_INTERVAL(stream->coarsen_to),
				SQL_INT4(stream->arity.measures), SQL_INT4(stream->arity.dimensions),
				SQL_TIMESTAMPTZ(stream->retained_from));
	stream_save(stream);
	stream_save_detail(stream);
}

bool
stream_is_outdated(const Stream *stream)
{
	const Stream *latest = latest_stream(stream->id);

	return latest != NULL && latest->store != stream->store;
}

/* A cell is its column times 2^32, plus its row. */
bool
stream_extent(const Stream *stream, CellId *low, CellId *high)
{
	const SqlRow *extent = linitial(
		CATALOG_SQL("SELECT min(cell) AS west, max(cell) AS east, min(cell << 32 >> 32) AS south, "
					"max(cell << 32 >> 32) AS north FROM @._sqm_places WHERE stream = $1",
					SQL_INT8(stream->store)));

	*low = cell_at(cell_column(row_int8(extent, "west")), (int32) row_int8(extent, "south"));
	*high = cell_at(cell_column(row_int8(extent, "east")), (int32) row_int8(extent, "north"));
	return !row_is_null(extent, "west");
}

#define RENUMBERED(rounding, column)                                                               \
#column " = CASE WHEN abs(" #column ") < $4 "                                                  \
			"THEN " #rounding "(" #column "::numeric(60, 30) * $2 / $3) ELSE " #column " END "
#define NEW_FIRST_WINDOW RENUMBERED(floor, first_window)
#define NEW_END_WINDOW RENUMBERED(ceil, end_window)

void
relations_renumber(const Stream *old, const Stream *new)
{
	CATALOG_SQL("UPDATE @._sqm_parts SET " NEW_FIRST_WINDOW ", " NEW_END_WINDOW
				"WHERE stream = $1 AND first_window < end_window",
				SQL_INT8(old->id), SQL_INT8(old->unit_window), SQL_INT8(new->unit_window),
				SQL_INT8(AFTER_ALL_WINDOWS));
}
