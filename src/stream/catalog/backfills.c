/* The rows of _sqm_backfills. */
#include "postgres.h"

#include "api/arguments.h"
#include "stream/catalog/backfills.h"
#include "stream/catalog/extension.h"
#include "stream/catalog/sql.h"

Backfill *
backfill_find(const Stream *stream)
{
	List	 *rows = extension_awaits_update()
						 ? NIL
						 : rows_by_key("_sqm_backfills", "_sqm_backfills_pkey", SQL_INT8(stream->id));
	SqlRow	 *row;
	Backfill *backfill;

	if (rows == NIL)
		return NULL;
	row = linitial(rows);
	backfill = palloc(sizeof(Backfill));
	*backfill = (Backfill){.task = row_text(row, "task"),
						   .lacks_triggers = DatumGetBool(row_value(row, "lacks_triggers")) &&
											 OidIsValid(stream->source),
						   .is_converting = DatumGetBool(row_value(row, "is_converting")),
						   .rows_done = row_int8(row, "rows_done"),
						   .rows_total = row_int8(row, "rows_total")};
	if (!row_is_null(row, "cuts"))
		backfill->cuts =
			int8_elements(DatumGetArrayTypeP(row_value(row, "cuts")), "cuts", &backfill->cut_count);
	return backfill;
}

bool
stream_lacks_triggers(const Stream *stream)
{
	const Backfill *backfill = backfill_find(stream);

	return backfill != NULL && backfill->lacks_triggers;
}

void
backfill_save(const Stream *stream, const Backfill *backfill)
{
	Datum *cuts = palloc(sizeof(Datum) * backfill->cut_count);

	for (int i = 0; i < backfill->cut_count; i++)
		cuts[i] = Int64GetDatum(backfill->cuts[i]);
	CATALOG_SQL(
		"INSERT INTO @._sqm_backfills VALUES ($1, $2, $3, $4, $5, $6, $7, now()) "
		"ON CONFLICT (stream) DO UPDATE SET (task, lacks_triggers, is_converting, cuts, rows_done, "
		"    rows_total) = ($2, $3, $4, $5, $6, $7)",
		SQL_INT8(stream->id), SQL_TEXT(backfill->task), SQL_BOOL(backfill->lacks_triggers),
		SQL_BOOL(backfill->is_converting),
		{INT8ARRAYOID,
		 PointerGetDatum(construct_array(cuts, backfill->cut_count, INT8OID, sizeof(int64),
										 FLOAT8PASSBYVAL, TYPALIGN_DOUBLE)),
		 backfill->cuts == NULL},
		SQL_INT8(backfill->rows_done), SQL_INT8(backfill->rows_total));
}

void
backfill_delete(const Stream *stream)
{
	CATALOG_SQL("DELETE FROM @._sqm_backfills WHERE stream = $1", SQL_INT8(stream->id));
}
