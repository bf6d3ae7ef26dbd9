/*
 * A reading is not tested against each area. Each axis of the cell is cut into strips, which know
 * the boxes that touch them and those that span them. So two look-ups settle all the boxes at once,
 * but for those with an edge in one of the two strips.
 */
#include <string.h>

#include "core/edge/simulation/overlay.h"
#include "core/edge/simulation/prefetch.h"

#define MAX_STRIPS 512
#define READINGS_PER_STRIP 8

/* A bit for each of a feed's areas. */
typedef uint32_t AreaSet;

typedef struct Strip
{
	AreaSet touching;
	AreaSet spanning;
} Strip;

/* One more strip at each end takes what lies beyond the cell, and the last is only written. */
typedef struct Axis
{
	double start;
	double scale;
	int	   last;
	Strip  strips[MAX_STRIPS + 3];
} Axis;

static void
begin_axis(Axis *axis, double start, double end, int strips)
{
	axis->start = start;
	axis->scale = end > start ? strips / (end - start) : 0;
	axis->last = strips + 1;
	memset(axis->strips, 0, sizeof(Strip) * (size_t) (strips + 3));
}

/* It never falls as the coordinate rises, however it rounds. Nothing else is relied on. */
static inline double
place_on(const Axis *axis, double coordinate)
{
	return (coordinate - axis->start) * axis->scale + 1;
}

/* For a coordinate of any size. */
static int
strip_of(const Axis *axis, double coordinate)
{
	return (int) lesser(greater(place_on(axis, coordinate), 0), axis->last);
}

/* For a coordinate in the cell, or as near as rounding may leave it. */
static inline Strip
strip_at(const Axis *axis, double coordinate)
{
	return axis->strips[(int) place_on(axis, coordinate)];
}

/* Note the strips at which an area's bit turns on and off. */
static void
mark_extent(Axis *axis, AreaSet area, double least, double most)
{
	int first = strip_of(axis, least);
	int last = strip_of(axis, most);

	axis->strips[first].touching ^= area;
	axis->strips[last + 1].touching ^= area;
	if (first < last)
	{
		axis->strips[first + 1].spanning ^= area;
		axis->strips[last].spanning ^= area;
	}
}

static void
finish_axis(Axis *axis)
{
	for (int i = 1; i <= axis->last; i++)
	{
		axis->strips[i].touching ^= axis->strips[i - 1].touching;
		axis->strips[i].spanning ^= axis->strips[i - 1].spanning;
	}
}

typedef struct Lookup
{
	Axis	across;
	Axis	up;
	AreaSet everywhere;
	AreaSet boxes; /* the areas that are no more than their box */
} Lookup;

static void
build_lookup(Lookup *lookup, const Feed *feed, Box cell, int strips)
{
	begin_axis(&lookup->across, cell.x_min, cell.x_max, strips);
	begin_axis(&lookup->up, cell.y_min, cell.y_max, strips);
	lookup->everywhere = lookup->boxes = 0;
	for (int i = 0; i < feed->area_count; i++)
	{
		const CityArea *area = feed->outlets[i].area;
		AreaSet			bit = (AreaSet) outlet_bit(i);

		if (area == NULL)
		{
			lookup->everywhere |= bit;
			continue;
		}
		lookup->boxes |= area->contains == NULL ? bit : 0;
		mark_extent(&lookup->across, bit, area->box.x_min, area->box.x_max);
		mark_extent(&lookup->up, bit, area->box.y_min, area->box.y_max);
	}
	finish_axis(&lookup->across);
	finish_axis(&lookup->up);
}

/* The readings that need a test are put off, as a branch for them would seldom be predicted. */
static void
find_areas(const Lookup *lookup, const Feed *feed, const Position *positions, int count,
		   AreaSet *holding)
{
	AreaSet	 untested[OVERLAY_MAX_READINGS];
	uint16_t readings[OVERLAY_MAX_READINGS];
	int		 put_off = 0;

	for (int i = 0; i < count; i++)
	{
		Strip	across = strip_at(&lookup->across, positions[i].x);
		Strip	up = strip_at(&lookup->up, positions[i].y);
		AreaSet sure = across.spanning & up.spanning & lookup->boxes;
		AreaSet unsure = (across.touching & up.touching) ^ sure;

		prefetch_for_reading(&positions[i]);
		holding[i] = sure | lookup->everywhere;
		untested[put_off] = unsure;
		readings[put_off] = (uint16_t) i;
		put_off += unsure != 0;
	}
	for (int i = 0; i < put_off; i++)
		for (AreaSet left = untested[i]; left != 0; left &= left - 1)
		{
			int		 area = first_outlet(left);
			Position at = positions[readings[i]];

			holding[readings[i]] |= (AreaSet) area_contains(feed->outlets[area].area, at.x, at.y)
									<< area;
		}
}

void
overlay_find_zones(Overlay *overlay, const Feed *feed, Box cell, const Position *positions,
				   int count)
{
	/* A hash table that is never more than half full. A slot has its zone's number plus one. */
	uint16_t slots[2 * OVERLAY_MAX_READINGS];
	int		 bits = 1;
	int		 zone_count = 0;
	Zone	*zones = overlay->zones;
	Lookup	 lookup;
	AreaSet	 holding[OVERLAY_MAX_READINGS];

	while (1 << bits < 2 * count)
		bits++;
	memset(slots, 0, sizeof(uint16_t) << bits);
	build_lookup(&lookup, feed, cell,
				 (int) lesser(MAX_STRIPS, 1.0 + (double) count / READINGS_PER_STRIP));
	find_areas(&lookup, feed, positions, count, holding);

	for (int i = 0; i < count; i++)
	{
		AreaSet	 areas = holding[i];
		uint32_t slot = areas * UINT32_C(0x9E3779B1) >> (32 - bits);

		while (slots[slot] != 0 && zones[slots[slot] - 1].outlets != areas)
			slot = (slot + 1) & ((UINT32_C(1) << bits) - 1);
		if (slots[slot] == 0)
		{
			zones[zone_count++] = (Zone){areas, 0};
			slots[slot] = (uint16_t) zone_count;
		}
		overlay->zone_of[i] = slots[slot] - 1;
		zones[slots[slot] - 1].count++;
	}
	overlay->zone_count = zone_count;
}
