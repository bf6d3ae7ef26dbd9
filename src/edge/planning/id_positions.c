/* A hash table from ids to their positions. */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "edge/planning/id_positions.h"
#include "core/random.h"

typedef struct IdEntry
{
	int64 id;
	int	  position;
	char  status;
} IdEntry;

#define SH_PREFIX ids
#define SH_ELEMENT_TYPE IdEntry
#define SH_KEY_TYPE int64
#define SH_KEY id
#define SH_HASH_KEY(table, key) ((uint32) random_mix(key))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static pg_attribute_unused()
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

IdPositions *
id_positions_create(const int64 *ids, int count, const char *name)
{
	IdPositions *positions = ids_create(CurrentMemoryContext, 2 * count, NULL);

	for (int i = 0; i < count; i++)
	{
		bool repeated;

		CHECK_FOR_INTERRUPTS();
		ids_insert(positions, ids[i], &repeated)->position = i;
		if (repeated)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must not repeat an id, but %lld is repeated", name, (long long) ids[i]));
	}
	return positions;
}

int
id_position(IdPositions *positions, int64 id)
{
	const IdEntry *entry = ids_lookup(positions, id);

	return entry != NULL ? entry->position : -1;
}
