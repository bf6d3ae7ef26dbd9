/*
 * With a piece for each area, a reading is sketched once for each border that holds it. With a
 * piece for each zone it is sketched once, but zones grow with the square of the areas, and each
 * takes a sketch. Between the two, this joins the pair of outlets that have the most readings in
 * common, again and again, as byte-pair encoding does. A join that leaves one of its pair empty
 * costs no sketch. Any other is made only while the feed fills fewer pieces than it has areas.
 */
#include <string.h>

#include "core/edge/simulation/overlay.h"
#include "core/edge/simulation/sharing.h"

/*
 * A piece of the cell's own sketch must keep the stream's epsilon, which takes a larger sketch than
 * most monitors ask for. That pays only for this share of the cell's readings, or more.
 */
#define LEAST_SHARE_OF_CELL 0.25

/* A join that costs no sketch goes before one that does, unless that saves this many times more. */
#define FREE_JOIN_PREFERENCE 4

/* To merge one more sketch takes about as long as to sketch this many readings. */
#define READINGS_PER_MERGE 1000

/* One feed, with the sample of its cell. */
typedef struct Sharing
{
	Feed	 *feed;
	Zone	 *zones; /* with the outlets that they leave by, so far */
	int		  zone_count;
	int		  sampled;
	OutletSet of_cell; /* the outlets whose pieces are in the cell's sketch */

	/* Sampled readings that leave by both of two outlets. The diagonal has each one's own. */
	int common[FEED_MAX_OUTLETS][FEED_MAX_OUTLETS];
	int mergers[FEED_MAX_OUTLETS]; /* how many would merge each outlet's sketch */
} Sharing;

/* Where a piece with an area of its own is fed. */
typedef struct Origin
{
	const Feed *feed;
	int			outlet;
	int			watches; /* that need it */
} Origin;

static void
tally_zone(Sharing *sharing, OutletSet outlets, int count)
{
	for (OutletSet rows = outlets; rows != 0; rows &= rows - 1)
		for (OutletSet columns = rows; columns != 0; columns &= columns - 1)
			sharing->common[first_outlet(columns)][first_outlet(rows)] += count;
}

static void
survey_sample(Sharing *sharing, Overlay *overlay, Box cell, const Report *sample, int count)
{
	sharing->zone_count = 0;
	sharing->sampled = count;
	for (int first = 0; first < count; first += OVERLAY_MAX_READINGS)
	{
		Position positions[OVERLAY_MAX_READINGS];
		int		 batch = (int) lesser(count - first, OVERLAY_MAX_READINGS);

		host_check_cancel();
		for (int i = 0; i < batch; i++)
			positions[i] = (Position){sample[first + i].x, sample[first + i].y};
		overlay_find_zones(overlay, sharing->feed, cell, positions, batch);
		memcpy(sharing->zones + sharing->zone_count, overlay->zones,
			   sizeof(Zone) * (size_t) overlay->zone_count);
		sharing->zone_count += overlay->zone_count;
	}
	memset(sharing->common, 0, sizeof(sharing->common[0]) * (size_t) sharing->feed->area_count);
	for (int i = 0; i < sharing->zone_count; i++)
		tally_zone(sharing, sharing->zones[i].outlets, sharing->zones[i].count);
}

/* The two outlets to join next, or none. A sampled reading stands for "weight". */
static OutletSet
best_pair(const Sharing *sharing, double weight)
{
	const Feed *feed = sharing->feed;
	OutletSet	best = 0;
	double		most = 0;
	int			filled = 0;

	for (int i = 0; i < feed->outlet_count; i++)
		filled += sharing->common[i][i] > 0;
	for (int a = 1; a < feed->outlet_count; a++)
		for (int b = 0; b < a; b++)
		{
			int	   common = sharing->common[a][b];
			double saving =
				common * weight - READINGS_PER_MERGE * (sharing->mergers[a] + sharing->mergers[b]);

			if ((sharing->of_cell & (outlet_bit(a) | outlet_bit(b))) != 0 &&
				common < LEAST_SHARE_OF_CELL * sharing->sampled)
				continue;
			if (common == sharing->common[a][a] || common == sharing->common[b][b])
				saving *= FREE_JOIN_PREFERENCE;
			else if (filled >= feed->area_count)
				continue;
			if (saving > most)
			{
				most = saving;
				best = outlet_bit(a) | outlet_bit(b);
			}
		}
	return best;
}

static void
join_pair(Round *round, Sharing *sharing, int cell, OutletSet pair)
{
	Feed *feed = sharing->feed;
	int	  a = first_outlet(pair);
	int	  b = first_outlet(pair & (pair - 1));
	int	  piece = round_add_piece(round, cell);
	int	  join = feed_add_join(feed, piece, a, b);

	round->pieces[piece].in_cell_sketch = (sharing->of_cell & pair) != 0;
	sharing->of_cell |= (sharing->of_cell & pair) != 0 ? outlet_bit(join) : 0;
	sharing->mergers[join] = sharing->mergers[a] + sharing->mergers[b];
	memset(sharing->common[join], 0, sizeof(sharing->common[join]));
	for (Zone *zone = sharing->zones; zone < sharing->zones + sharing->zone_count; zone++)
	{
		if ((zone->outlets & pair) != pair)
			continue;
		tally_zone(sharing, zone->outlets, -zone->count);
		zone->outlets ^= pair | outlet_bit(join);
		tally_zone(sharing, zone->outlets, zone->count);
	}
}

static void
share_feed(Round *round, Sharing *sharing, int cell, Origin *origins, double weight)
{
	const Feed *feed = sharing->feed;
	OutletSet	pair;

	sharing->of_cell = 0;
	for (int i = 0; i < feed->area_count; i++)
	{
		Origin *origin = &origins[feed->outlets[i].piece];

		*origin = (Origin){feed, i, origin->watches};
		sharing->mergers[i] = origin->watches + 1; /* the stream merges it too */
		sharing->of_cell |= feed->outlets[i].piece == cell ? outlet_bit(i) : 0;
	}
	while (feed->outlet_count < FEED_MAX_OUTLETS && (pair = best_pair(sharing, weight)) != 0)
	{
		host_check_cancel();
		join_pair(round, sharing, cell, pair);
	}
	for (int i = 0; i < feed->outlet_count; i++)
		round->pieces[feed->outlets[i].piece].volume = sharing->common[i][i] * weight;
}

/* The needs of the joins that serve a watch's needs. Returns how many. "added" may be NULL. */
static int
list_joins(const Watch *watch, const Origin *origins, Need *added)
{
	int count = 0;

	for (const Need *need = watch->needs; need < watch->needs + watch->need_count; need++)
	{
		const Origin *origin = &origins[need->piece];

		for (int i = origin->feed->area_count; i < origin->feed->outlet_count; i++)
		{
			const Outlet *join = &origin->feed->outlets[i];

			if ((join->serves & outlet_bit(origin->outlet)) == 0)
				continue;
			if (added != NULL)
				added[count] = (Need){need->cell, join->piece, need->use};
			count++;
		}
	}
	return count;
}

static void
add_needs_of_joins(Watch *watch, const Origin *origins)
{
	int count = list_joins(watch, origins, NULL);

	host_check_cancel();
	if (count == 0)
		return;
	watch->needs = host_realloc(watch->needs, sizeof(Need) * (size_t) (watch->need_count + count));
	list_joins(watch, origins, watch->needs + watch->need_count);
	watch->need_count += count;
}

void
sharing_join_pieces(Round *round, const Forecast *forecast)
{
	const City *city = round->city;
	Origin	   *origins = HOST_ARRAY_ZERO(Origin, round->piece_count);
	Overlay	   *overlay = HOST_ARRAY(Overlay, 1);
	Sharing		sharing = {.zones = HOST_ARRAY(Zone, forecast->first[city->cell_count])};

	for (const Watch *watch = round->watches; watch < round->watches + round->watch_count; watch++)
		for (int i = 0; i < watch->need_count; i++)
			origins[watch->needs[i].piece].watches++;
	for (int cell = 0; cell < city->cell_count; cell++)
		for (sharing.feed = round->feeds[cell]; sharing.feed != NULL;
			 sharing.feed = sharing.feed->next)
		{
			host_check_cancel();
			survey_sample(&sharing, overlay, city_cell_box(city, cell),
						  forecast->sample + forecast->first[cell],
						  forecast->first[cell + 1] - forecast->first[cell]);
			share_feed(round, &sharing, cell, origins, forecast->weight);
		}
	for (int i = 0; i < round->watch_count; i++)
		add_needs_of_joins(&round->watches[i], origins);
	host_free(sharing.zones);
	host_free(overlay);
	host_free(origins);
}
