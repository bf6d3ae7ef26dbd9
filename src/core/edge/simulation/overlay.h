/*
 * Laying a feed's areas over a batch of readings. A zone is the readings that lie in the very same
 * areas. There are far fewer zones than readings, so routing is done for each zone.
 */
#ifndef SQM_CORE_SIMULATION_OVERLAY_H
#define SQM_CORE_SIMULATION_OVERLAY_H

#include "core/edge/simulation/feed.h"

#define OVERLAY_MAX_READINGS 4096

typedef struct Position
{
	double x;
	double y;
} Position;

typedef struct Zone
{
	OutletSet outlets;
	int		  count;
} Zone;

/* Too large for the stack. */
typedef struct Overlay
{
	int		 zone_count;
	Zone	 zones[OVERLAY_MAX_READINGS];
	uint16_t zone_of[OVERLAY_MAX_READINGS]; /* by reading */
} Overlay;

/* Each zone gets the outlets whose areas hold it. The positions lie in the cell. */
extern void overlay_find_zones(Overlay *overlay, const Feed *feed, Box cell,
							   const Position *positions, int count);

#endif
