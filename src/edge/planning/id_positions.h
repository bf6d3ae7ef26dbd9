/* Where each of a list's ids stands in it. */
#ifndef SQM_API_PLANNING_ID_POSITIONS_H
#define SQM_API_PLANNING_ID_POSITIONS_H

typedef struct ids_hash IdPositions;

/* Refuses an id that is repeated. "name" is the list's. */
extern IdPositions *id_positions_create(const int64 *ids, int count, const char *name);

/* -1 for an unknown id. */
extern int id_position(IdPositions *positions, int64 id);

#endif
