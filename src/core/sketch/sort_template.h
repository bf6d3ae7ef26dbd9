/*
 * A radix sort from the top bits down, fitted at each level to the range of the keys and to about
 * one bin an item. One level usually leaves so little disorder that an insertion sort finishes.
 *
 * Define SORT and SORT_SPREAD (the functions' names), SORT_ITEM, SORT_KEY and SORT_SETTLE (which
 * may lessen that disorder) before including this.
 */

/* Order the items but for short runs. "spare" has room for as many. */
static void
SORT_SPREAD(SORT_ITEM *items, SORT_ITEM *spare, size_t count)
{
	uint32_t ends[1 << MAX_RADIX_BITS];
	Key		 low = SORT_KEY(items[0]);
	Key		 high = low;
	int		 bits = 64 - __builtin_clzll(count);
	int		 shift;
	size_t	 bins;
	uint32_t start = 0;
	uint32_t longest = 0;

	for (size_t i = 1; i < count; i++)
	{
		low = SORT_KEY(items[i]) < low ? SORT_KEY(items[i]) : low;
		high = SORT_KEY(items[i]) > high ? SORT_KEY(items[i]) : high;
	}
	if (low == high)
		return;
	host_check_cancel();
	bits = bits > MAX_RADIX_BITS ? MAX_RADIX_BITS : bits;
	shift = 64 - __builtin_clzll((uint64_t) high - (uint64_t) low) - bits;
	shift = shift < 0 ? 0 : shift;

#define BIN(key) (((uint64_t) (key) - (uint64_t) low) >> shift)
	bins = BIN(high) + 1;
	memset(ends, 0, bins * sizeof(uint32_t));
	for (size_t i = 0; i < count; i++)
		ends[BIN(SORT_KEY(items[i]))]++;
	for (size_t bin = 0; bin < bins; bin++)
	{
		uint32_t length = ends[bin];

		longest = length > longest ? length : longest;
		ends[bin] = start;
		start += length;
	}
	for (size_t i = 0; i < count; i++)
	{
		check_cancel_at(i);
		spare[ends[BIN(SORT_KEY(items[i]))]++] = items[i];
	}
	memcpy(items, spare, count * sizeof(SORT_ITEM));
#undef BIN

	start = 0;
	for (size_t bin = 0; longest > SHORT_RUN && bin < bins; start = ends[bin++])
		if (ends[bin] - start > SHORT_RUN)
			SORT_SPREAD(items + start, spare, ends[bin] - start);
}

void
SORT(SORT_ITEM *items, size_t count)
{
	if (count > SHORT_RUN)
	{
		SORT_ITEM *spare = HOST_ARRAY(SORT_ITEM, count);

		SORT_SPREAD(items, spare, count);
		host_free(spare);
		SORT_SETTLE(items, count);
	}
	for (size_t i = 1; i < count; i++)
	{
		SORT_ITEM item = items[i];
		size_t	  place = i;

		for (; place > 0 && SORT_KEY(items[place - 1]) > SORT_KEY(item); place--)
			items[place] = items[place - 1];
		items[place] = item;
	}
}

#undef SORT
#undef SORT_SPREAD
#undef SORT_SETTLE
#undef SORT_ITEM
#undef SORT_KEY
