/* Sampling a table by its pages, or where it must by its rows. */
#include "postgres.h"

#include <float.h>

#include "executor/tuptable.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "stream/source/hypertable_chunks.h"
#include "stream/source/row.h"
#include "stream/source/sample.h"

#define SAMPLE_ROWS 50000

/* So many rows lie on enough pages to tell roughly how many there are. */
#define TELLING_ROWS 5000
#define LEAST_SHARE 1e-6

/* TimescaleDB ignores TABLESAMPLE for compressed rows, so there each row is read, and most dropped.
 */
char *
sampling_clause(Oid source, char *const columns[SOURCE_COLUMNS], double share)
{
	if (share >= 1)
		return "WHERE true";
	if (!has_compressed_chunks(source))
		return psprintf("TABLESAMPLE pg_catalog.system (%.9g) REPEATABLE (0) WHERE true",
						100 * share);
	return psprintf("WHERE pg_catalog.hash_record(ROW(%s, %s, %s)) OPERATOR(pg_catalog.<) %.0f",
					quote_identifier(columns[COLUMN_TIME]), quote_identifier(columns[COLUMN_VALUE]),
					columns[COLUMN_GEOM] != NULL
						? psprintf("%s::pg_catalog.bytea", quote_identifier(columns[COLUMN_GEOM]))
						: quote_identifier(columns[COLUMN_X]),
					PG_INT32_MIN + share * PG_UINT32_MAX);
}

static char *
sampled_table(Oid source, char *const columns[SOURCE_COLUMNS], double share)
{
	return psprintf("%s %s", qualified_relation_name(source),
					sampling_clause(source, columns, share));
}

/* Statistics may be missing or stale, so ever larger samples are counted, where those are cheap. */
static double
choose_share(Oid source, char *const columns[SOURCE_COLUMNS])
{
	double share = has_compressed_chunks(source) ? 1 : LEAST_SHARE;

	for (;;)
	{
		double rows = (double) DatumGetInt64(first_value(linitial(
			user_sql(psprintf("SELECT count(*) FROM %s", sampled_table(source, columns, share))))));

		if (rows >= TELLING_ROWS || share >= 1)
			return Min(1, share * SAMPLE_ROWS / Max(rows, 1));
		share = Min(1, share * 10);
	}
}

/* Fills in the layout and a list of the columns, and returns their shape. */
static TupleDesc
describe_columns(Oid source, char *const columns[SOURCE_COLUMNS], Layout *layout, StringInfo list)
{
	TupleDesc shape;
	int		  count = 0;

	for (SourceColumn role = 0; role < SOURCE_COLUMNS; role++)
		count += columns[role] != NULL;
	shape = CreateTemplateTupleDesc(count);
	count = 0;
	for (SourceColumn role = 0; role < SOURCE_COLUMNS; role++)
	{
		if (columns[role] == NULL)
			continue;
		layout->names[role] = columns[role];
		layout->types[role] = getBaseType(get_atttype(source, get_attnum(source, columns[role])));
		appendStringInfo(list, "%s%s", count > 0 ? ", " : "", quote_identifier(columns[role]));
		TupleDescInitEntry(shape, (AttrNumber) ++count, columns[role], layout->types[role], -1, 0);
	}
	return shape;
}

Readings *
source_sample(const Stream *stream, char *const columns[SOURCE_COLUMNS], double *share)
{
	/* With one cell and no SRID, no row is transformed or falls off the grid. */
	Stream			plain = {.name = get_rel_name(stream->source),
							 .arity = stream->arity,
							 .timezone = stream->timezone,
							 .label_encoding = GetDatabaseEncoding(),
							 .cell_size = DBL_MAX,
							 .unit_window = USECS_PER_DAY};
	Layout			layout = {.geom_typmod = -1};
	StringInfo		list = makeStringInfo();
	TupleDesc		shape = describe_columns(stream->source, columns, &layout, list);
	TupleTableSlot *slot = MakeSingleTupleTableSlot(shape, &TTSOpsVirtual);
	RowReader	   *reader = row_reader_create(&plain, &layout, shape);
	Readings	   *readings = readings_create(0, plain.arity.measures, plain.arity.dimensions);
	Reading			reading;

	*share = choose_share(stream->source, columns);
	foreach_ptr (const SqlRow, row,
				 user_sql(psprintf("SELECT %s FROM %s ORDER BY %s", list->data,
								   sampled_table(stream->source, columns, *share),
								   quote_identifier(columns[COLUMN_TIME]))))
	{
		CHECK_FOR_INTERRUPTS();
		ExecClearTuple(slot);
		memcpy(slot->tts_values, row->values, sizeof(Datum) * row->count);
		memcpy(slot->tts_isnull, row->nulls, sizeof(bool) * row->count);
		if (row_read(reader, ExecStoreVirtualTuple(slot), &reading) == ROW_READ)
			readings_append(readings, reading.time, reading.x, reading.y, reading.values,
							~reading.present, reading.labels);
	}
	ExecDropSingleTupleTableSlot(slot);
	return readings;
}
