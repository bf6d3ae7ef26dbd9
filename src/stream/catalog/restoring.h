/*
 * Telling that a dump is being loaded. When data is restored apart from the schema, the
 * triggers are there already, and the source's rows arrive beside their own sketches.
 */
#ifndef SQM_STREAM_CATALOG_RESTORING_H
#define SQM_STREAM_CATALOG_RESTORING_H

/* Whether this session has the settings with which every script of pg_dump begins. */
extern bool session_loads_dump(void);

/* Called as a stream's rows are loaded. It holds until the session ends. */
extern void announce_restore(void);

/* Whether another session that announced one is still there. */
extern bool restore_is_running(void);

#endif
