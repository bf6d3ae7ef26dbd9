/* A hash table on the stack, at most a quarter full. */
#include "core/detail/distinct.h"

static inline uint64_t
key_at(const void *keys, size_t row)
{
	return load_uint64((const uint8_t *) keys + row * sizeof(uint64_t));
}

bool
find_distinct(Distinct *distinct, const void *keys, size_t count, size_t most)
{
	uint16_t slots[4 * COLUMN_MAX_VALUES]; /* a key's number, plus 1 */
	size_t	 slot_count = 4;
	size_t	 found = 0;

	while (slot_count < 4 * most)
		slot_count *= 2;
	memset(slots, 0, slot_count * sizeof(slots[0]));
	for (size_t row = 0; row < count; row++)
	{
		uint64_t key = key_at(keys, row);
		size_t	 slot = random_mix(key) & (slot_count - 1);

		while (slots[slot] != 0 && key_at(keys, distinct->first_rows[slots[slot] - 1]) != key)
			slot = (slot + 1) & (slot_count - 1);
		if (slots[slot] == 0)
		{
			if (found == most)
				return false;
			distinct->first_rows[found++] = (uint16_t) row;
			slots[slot] = (uint16_t) found;
		}
		distinct->numbers[row] = slots[slot] - 1;
	}
	distinct->count = found;
	return true;
}
