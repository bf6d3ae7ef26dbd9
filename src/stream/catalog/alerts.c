/* The rows of _sqm_alerts and of their log. */
#include "postgres.h"

#include "api/arguments.h"
#include "stream/catalog/alerts.h"
#include "stream/catalog/sql.h"

#define CHANGES_KEPT 1000

const char *const alert_state_names[] = {"ok", "firing", "uncertain", "no_data", NULL};

static double
threshold(const SqlRow *row, const char *column, double otherwise)
{
	return row_is_null(row, column) ? otherwise : row_float8(row, column);
}

static AlertStatus
status_from_row(const SqlRow *row)
{
	return (AlertStatus){choose_option(row_text(row, "state"), "state", alert_state_names),
						 row_is_null(row, "crossed_since") ? NOT_CROSSED
														   : row_int8(row, "crossed_since")};
}

/* Values are ordered as in percentile_disc, so what stands for no upper threshold is NaN. */
static void *
alert_from_row(const SqlRow *row)
{
	Alert *alert = palloc(sizeof(Alert));
	Bounds normal = {threshold(row, "below", -INFINITY), threshold(row, "above", NAN)};

	*alert = (Alert){
		.id = row_int8(row, "id"),
		.name = row_text(row, "name"),
		.monitor = row_int8(row, "monitor"),
		.phi = row_float8(row, "phi"),
		.normal = normal,
		.clearing = {isinf(normal.low) ? normal.low : threshold(row, "clear_at", normal.low),
					 isnan(normal.high) ? normal.high : threshold(row, "clear_at", normal.high)},
		.hold = interval_microseconds(row_interval(row, "hold"), "hold"),
		.min_readings = row_int8(row, "min_readings"),
		.changes = row_int8(row, "changes"),
		.status = status_from_row(row),
	};
	return alert;
}

#define SELECT_ALERTS "SELECT a.* FROM @._sqm_alerts a JOIN @._sqm_monitors m ON m.id = a.monitor "

List *
stream_alerts(const Stream *stream)
{
	return rows_as(CATALOG_SQL(SELECT_ALERTS "WHERE m.stream = $1 ORDER BY a.monitor, a.name",
							   SQL_INT8(stream->id)),
				   alert_from_row);
}

Alert *
alert_find(const char *name)
{
	List *rows = CATALOG_SQL(SELECT_ALERTS "WHERE a.name = $1", SQL_TEXT(name));

	return rows == NIL ? NULL : alert_from_row(linitial(rows));
}

void
alert_insert(const char *name, const Monitor *monitor, const AlertSettings *settings)
{
	/* The lock makes a drop of the monitor wait, and then see this alert. */
	if (CATALOG_SQL("SELECT id FROM @._sqm_monitors WHERE id = $1 FOR KEY SHARE",
					SQL_INT8(monitor->id)) == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("monitor \"%s\" does not exist", monitor->name));
	if (CATALOG_SQL(
			"INSERT INTO @._sqm_alerts "
			"(id, name, monitor, phi, above, below, clear_at, hold, min_readings) VALUES "
			"($1, $2, $3, $4, nullif($5, 'NaN'), nullif($6, 'NaN'), nullif($7, 'NaN'), $8, $9) "
			"ON CONFLICT (name) DO NOTHING RETURNING id",
			SQL_INT8(new_object_id()), SQL_TEXT(name), SQL_INT8(monitor->id),
			SQL_FLOAT8(settings->phi), SQL_FLOAT8(settings->above), SQL_FLOAT8(settings->below),
			SQL_FLOAT8(settings->clear_at), SQL_INTERVAL(settings->hold),
			SQL_INT8(settings->min_readings)) == NIL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("alert \"%s\" already exists", name));
}

void
alert_delete(const Alert *alert)
{
	CATALOG_SQL("DELETE FROM @._sqm_alerts WHERE id = $1", SQL_INT8(alert->id));
}

static void *
alert_row_from_row(const SqlRow *stored)
{
	AlertRow *row = palloc(sizeof(AlertRow));

	*row = (AlertRow){row_int8(stored, "id"), row_text(stored, "region"), row_text(stored, "key"),
					  status_from_row(stored)};
	return row;
}

List *
alert_rows(const Alert *alert)
{
	return rows_as(CATALOG_SQL("SELECT id, region, key::text, state, crossed_since "
							   "FROM @._sqm_alert_rows r WHERE alert = $1 ORDER BY region, r.key",
							   SQL_INT8(alert->id)),
				   alert_row_from_row);
}

static void
save_row(const Alert *alert, const AlertChange *change, TimestampTz now)
{
	const AlertRow *row = &change->row;

	if (change->is_gone)
		CATALOG_SQL("DELETE FROM @._sqm_alert_rows WHERE alert = $1 AND id = $2",
					SQL_INT8(alert->id), SQL_INT8(row->id));
	else
		CATALOG_SQL("INSERT INTO @._sqm_alert_rows AS r "
					"(alert, id, region, key, state, crossed_since, changed_at) "
					"VALUES ($1, $2, $3, $4::jsonb, $5, nullif($6, 'infinity'), $7) "
					"ON CONFLICT (alert, id) DO UPDATE SET (state, crossed_since, changed_at) = "
					"($5, excluded.crossed_since, coalesce($7, r.changed_at))",
					SQL_INT8(alert->id), SQL_INT8(row->id), SQL_TEXT(row->region),
					SQL_TEXT(row->key), SQL_TEXT(alert_state_names[change->status.state]),
					SQL_TIMESTAMPTZ(change->status.crossed_since),
					{TIMESTAMPTZOID, TimestampTzGetDatum(now), !changes_state(change)});
}

#define LOG_CHANGE(columns, values)                                                                   \
	"INSERT INTO @._sqm_alert_changes (alert, change, at, old_state, state, value, low, high" columns \
	") VALUES ($1, $2, $3, $4, $5, $6, $7, $8" values ")"

/* A plain monitor's alert must do with the columns of 0.1.0 until the update. */
static void
log_change(const Alert *alert, int64 number, const AlertChange *change, TimestampTz now)
{
	CATALOG_SQL(change->row.region != NULL ? LOG_CHANGE(", region, key", ", $9, $10::jsonb")
										   : LOG_CHANGE("", ""),
				SQL_INT8(alert->id), SQL_INT8(number), SQL_TIMESTAMPTZ(now),
				SQL_TEXT(alert_state_names[change->row.status.state]),
				SQL_TEXT(alert_state_names[change->status.state]),
				{FLOAT8OID, Float8GetDatum(change->value), !change->has_value},
				{FLOAT8OID, Float8GetDatum(change->bounds.low), !change->has_value},
				{FLOAT8OID, Float8GetDatum(change->bounds.high), !change->has_value},
				SQL_TEXT(change->row.region), SQL_TEXT(change->row.key));
}

bool
alert_save(const Alert *alert, AlertStatus status, List *changes, TimestampTz now)
{
	int64 number = alert->changes;
	int64 last = alert->changes;

	foreach_ptr (const AlertChange, change, changes)
		last += changes_state(change);
	if (CATALOG_SQL("UPDATE @._sqm_alerts "
					"SET state = $3, crossed_since = nullif($4, 'infinity'), changes = $5 "
					"WHERE id = $1 AND changes = $2 RETURNING id",
					SQL_INT8(alert->id), SQL_INT8(alert->changes),
					SQL_TEXT(alert_state_names[status.state]),
					SQL_TIMESTAMPTZ(status.crossed_since), SQL_INT8(last)) == NIL)
		return false;
	foreach_ptr (const AlertChange, change, changes)
	{
		if (change->row.region != NULL)
			save_row(alert, change, now);
		if (changes_state(change) && ++number > last - CHANGES_KEPT)
			log_change(alert, number, change, now);
	}
	if (last > alert->changes)
		CATALOG_SQL("DELETE FROM @._sqm_alert_changes WHERE alert = $1 AND change <= $2",
					SQL_INT8(alert->id), SQL_INT8(last - CHANGES_KEPT));
	return true;
}
