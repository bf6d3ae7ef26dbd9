/* Building feeds, and following their joins. */
#include "core/edge/simulation/feed.h"

static int
add_outlet(Feed *feed, Outlet outlet)
{
	size_t size = sizeof(Outlet) * (size_t) (feed->outlet_count + 1);

	feed->outlets = feed->outlets == NULL ? host_alloc(size) : host_realloc(feed->outlets, size);
	feed->outlets[feed->outlet_count] = outlet;
	return feed->outlet_count++;
}

Feed *
feed_add_area(Feed *feeds, int piece, const CityArea *area)
{
	Feed *feed = feeds;

	if (feed == NULL || feed->area_count == FEED_MAX_AREAS || feed->outlet_count > feed->area_count)
	{
		feed = HOST_ARRAY_ZERO(Feed, 1);
		feed->next = feeds;
	}
	add_outlet(feed, (Outlet){piece, area, .serves = outlet_bit(feed->area_count)});
	feed->area_count++;
	return feed;
}

int
feed_add_join(Feed *feed, int piece, int first, int second)
{
	return add_outlet(feed, (Outlet){piece, NULL, outlet_bit(first) | outlet_bit(second),
									 feed->outlets[first].serves | feed->outlets[second].serves});
}

OutletSet
feed_route(const Feed *feed, OutletSet holding)
{
	for (int join = feed->area_count; join < feed->outlet_count; join++)
	{
		OutletSet joined = feed->outlets[join].joined;

		holding ^= (holding & joined) == joined ? joined | outlet_bit(join) : 0;
	}
	return holding;
}
