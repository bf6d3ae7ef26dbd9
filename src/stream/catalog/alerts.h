/* The rows of _sqm_alerts and of their log. */
#ifndef SQM_STREAM_CATALOG_ALERTS_H
#define SQM_STREAM_CATALOG_ALERTS_H

#include "core/bounds.h"
#include "stream/catalog/monitor.h"

typedef enum AlertState
{
	ALERT_OK,
	ALERT_FIRING,
	ALERT_UNCERTAIN,
	ALERT_NO_DATA,
} AlertState;

extern const char *const alert_state_names[];

#define NOT_CROSSED DT_NOEND

typedef struct AlertStatus
{
	AlertState	state;
	TimestampTz crossed_since; /* while it waits out its hold */
} AlertStatus;

typedef struct Alert
{
	int64		id;
	char	   *name;
	int64		monitor;
	double		phi;
	Bounds		normal;	  /* it fires beyond these */
	Bounds		clearing; /* and clears within these */
	int64		hold;
	int64		min_readings;
	int64		changes;
	AlertStatus status;
} Alert;

/* What sqm_create_alert is given. A threshold that is not is NaN. */
typedef struct AlertSettings
{
	double	  phi;
	double	  above;
	double	  below;
	double	  clear_at;
	Interval *hold;
	int64	  min_readings;
} AlertSettings;

/* By monitor, then by name. */
extern List *stream_alerts(const Stream *stream);

/* NULL if there is none. */
extern Alert *alert_find(const char *name);

extern void alert_insert(const char *name, const Monitor *monitor, const AlertSettings *settings);
extern void alert_delete(const Alert *alert);

/* One region and key of an alert on a group. An alert on a plain monitor has one with neither. */
typedef struct AlertRow
{
	int64		id;
	char	   *region;
	char	   *key; /* JSON */
	AlertStatus status;
} AlertRow;

typedef struct AlertChange
{
	AlertRow	row; /* as it was */
	AlertStatus status;
	bool		is_gone;
	bool		has_value;
	double		value;
	Bounds		bounds;
} AlertChange;

static inline bool
changes_state(const AlertChange *change)
{
	return change->status.state != change->row.status.state;
}

/* Only for an alert on a group. */
extern List *alert_rows(const Alert *alert);

/*
 * Store an alert's own status and a list of AlertChange, and log those of state. False if the alert
 * is gone, or another evaluation changed it first.
 */
extern bool alert_save(const Alert *alert, AlertStatus status, List *changes, TimestampTz now);

#endif
