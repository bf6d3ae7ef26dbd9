/* Sampling a table by its pages. */
#include "postgres.h"

#include <float.h>

#include "executor/tuptable.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "stream/source/row.h"
#include "stream/source/sample.h"

#define SAMPLE_ROWS 50000

/* So many rows lie on enough pages to tell roughly how many there are. */
#define TELLING_ROWS 5000
#define LEAST_SHARE 1e-6

static char *
sampled_table(Oid source, double share)
{
	return psprintf("%s TABLESAMPLE pg_catalog.system (%.9g) REPEATABLE (0)",
					qualified_relation_name(source), 100 * share);
}

/* Statistics may be missing or stale, so ever larger samples are counted. */
static double
choose_share(Oid source)
{
	double share = LEAST_SHARE / 10;
	double rows = 0;

	while (rows < TELLING_ROWS && share < 1)
	{
		share = Min(1, share * 10);
		rows = (double) DatumGetInt64(first_value(
			linitial(user_sql(psprintf("SELECT count(*) FROM %s", sampled_table(source, share))))));
	}
	return Min(1, share * SAMPLE_ROWS / Max(rows, 1));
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

	*share = choose_share(stream->source);
	foreach_ptr (const SqlRow, row,
				 user_sql(psprintf("SELECT %s FROM %s ORDER BY %s", list->data,
								   sampled_table(stream->source, *share),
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
