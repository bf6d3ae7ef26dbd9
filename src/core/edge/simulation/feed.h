/*
 * A feed sends a cell's readings to pieces, through outlets.
 *
 * Its first outlets each have an area, and take the readings that lie in it. Each later one joins
 * two earlier outlets: it takes over the readings that both would get, which are then sketched once
 * and not twice. Whatever the joins, each reading of an area leaves by exactly one of the outlets
 * that serve that area. So a forecast decides only what a feed costs, never what it means.
 */
#ifndef SQM_CORE_SIMULATION_FEED_H
#define SQM_CORE_SIMULATION_FEED_H

#include "core/grid/grid.h"
#include "core/grid/outline.h"

/* A cell with more areas has several feeds. The other outlets are for joins. */
#define FEED_MAX_AREAS 24
#define FEED_MAX_OUTLETS 64

/* A bit for each outlet of a feed. */
typedef uint64_t OutletSet;

/* A region, as its owner tests it. Every point beyond the box is outside. */
typedef struct CityArea
{
	Box	  box;
	void *region;
	CellRelation (*relate)(void *region, CellId cell);
	bool (*contains)(void *region, double x, double y); /* NULL if the region is its box */
} CityArea;

typedef struct Outlet
{
	int				piece;
	const CityArea *area;	/* NULL is the whole cell, unless this is a join */
	OutletSet		joined; /* the two that it takes over from, if it is a join */
	OutletSet		serves; /* the first outlets whose readings it takes */
} Outlet;

typedef struct Feed
{
	int			 area_count;
	int			 outlet_count;
	Outlet		*outlets;
	struct Feed *next; /* of the same cell */
} Feed;

/* Add an outlet to the first of a list of feeds, or to a new one. Returns the list. */
extern Feed *feed_add_area(Feed *feeds, int piece, const CityArea *area);

/* The feed has room. Returns the new outlet's number. */
extern int feed_add_join(Feed *feed, int piece, int first, int second);

/* The outlets by which a reading leaves, given those whose areas hold it. */
extern OutletSet feed_route(const Feed *feed, OutletSet holding);

static inline OutletSet
outlet_bit(int outlet)
{
	return (OutletSet) 1 << outlet;
}

/* The set is not empty. */
static inline int
first_outlet(OutletSet outlets)
{
	return __builtin_ctzll(outlets);
}

/* Whether it needs no position to send a reading on. */
static inline bool
feed_takes_all(const Feed *feed)
{
	return feed->outlet_count == 1 && feed->outlets[0].area == NULL;
}

static inline bool
area_contains(const CityArea *area, double x, double y)
{
	return bounds_contain(&area->box, x, y) &&
		   (area->contains == NULL || area->contains(area->region, x, y));
}

#endif
