/*
 * A station gathers what devices send it in an inbox for each cell. A full inbox
 * is a mini-batch: each piece that the cell feeds deals its part among its stations.
 * Memory follows the cells and the stations, never the readings.
 */
#include <string.h>

#include "core/edge/simulation/network.h"
#include "core/edge/simulation/overlay.h"
#include "core/edge/simulation/prefetch.h"

#define READ_BATCH 1024

/* All inboxes together hold about this many readings. */
#define INBOXES_READINGS (1 << 20)
#define MIN_INBOX 16
#define MAX_INBOX OVERLAY_MAX_READINGS

/* Cells are cut into squares, at most this many across the city, which remember their inbox. */
#define MAX_SQUARES_A_SIDE 128

typedef struct Inbox
{
	int			  count;
	double		 *values;
	Position	 *positions; /* NULL if no feed of the cell looks at them */
	int			  cell;
	int			  receiver; /* -1 if no station is trusted */
	struct Inbox *next;		/* of the same cell */
} Inbox;

/* Room to take one mini-batch apart. */
typedef struct Sorting
{
	Overlay overlay;
	int		ends[MAX_INBOX]; /* of each zone's values */
	double	by_zone[MAX_INBOX];
	double	selected[MAX_INBOX];
} Sorting;

/* A square that no one station is known to have to itself. */
typedef struct Square
{
	Inbox *inboxes[2]; /* NULL, or of the only two that can be nearest, in their order */
	bool   examined;
} Square;

typedef struct Network
{
	Round	*round;
	int		 capacity;
	Inbox  **inboxes; /* a list for each cell */
	Sorting *sorting;

	int		shift; /* a cell is 2^shift squares across */
	int		square_side;
	Inbox **square_inboxes; /* NULL unless one station is known to be nearest to all of it */
	Square *squares;
} Network;

static void
sketch_at_station(Round *round, Share *share, int receiver, const double *values, int count)
{
	Clock  clock = round->city->clock;
	double started;

	share->arrived += count;
	if (share->station != receiver)
		round->work[receiver].bytes_sent += count * (int64_t) sizeof(double);
	if (!round->city->stations[share->station].up)
		return;
	started = clock();
	share_take(share, values, (size_t) count, round->work[share->station].keep_rate,
			   &round->random);
	share->time += clock() - started;
}

/* Rounding favours the accurate stations, so a piece of any size errs no more than planned. */
static void
deal(Round *round, Piece *piece, int receiver, const double *values, int count)
{
	double	fraction = 0;
	int64_t dealt = 0;

	piece->arrived += count;
	if (receiver < 0 || !round->city->stations[receiver].up)
	{
		piece->missing += count;
		return;
	}
	for (int i = 0; i < piece->share_count && count > 0; i++)
	{
		Share  *share = &piece->shares[i];
		int64_t owed;

		fraction += share->fraction;
		dealt += share->arrived;
		owed = (int64_t) ceil(fraction * (double) (piece->arrived - piece->missing)) - dealt;
		if (owed > count || i == piece->share_count - 1)
			owed = count;
		if (owed <= 0)
			continue;
		sketch_at_station(round, share, receiver, values, (int) owed);
		values += owed;
		count -= (int) owed;
		dealt += owed;
	}
}

/* Put the values in order of zone, and route each zone. Returns the outlets that get any. */
static OutletSet
sort_by_zone(const Network *network, const Inbox *inbox, const Feed *feed)
{
	Sorting	 *sorting = network->sorting;
	Overlay	 *overlay = &sorting->overlay;
	OutletSet used = 0;

	overlay_find_zones(overlay, feed, city_cell_box(network->round->city, inbox->cell),
					   inbox->positions, inbox->count);
	for (int i = 0, start = 0; i < overlay->zone_count; start += overlay->zones[i++].count)
	{
		overlay->zones[i].outlets = feed_route(feed, overlay->zones[i].outlets);
		used |= overlay->zones[i].outlets;
		sorting->ends[i] = start;
	}
	for (int i = 0; i < inbox->count; i++)
	{
		prefetch_for_reading(&inbox->values[i]);
		sorting->by_zone[sorting->ends[overlay->zone_of[i]]++] = inbox->values[i];
	}
	return used;
}

/* Copy out the values that leave by an outlet, and return how many. */
static int
select_values(Sorting *sorting, int outlet)
{
	int count = 0;

	for (int i = 0; i < sorting->overlay.zone_count; i++)
	{
		const Zone *zone = &sorting->overlay.zones[i];

		if ((zone->outlets & outlet_bit(outlet)) == 0)
			continue;
		memcpy(sorting->selected + count, sorting->by_zone + sorting->ends[i] - zone->count,
			   sizeof(double) * (size_t) zone->count);
		count += zone->count;
	}
	return count;
}

static void
empty_inbox(const Network *network, Inbox *inbox)
{
	Round *round = network->round;

	if (inbox->receiver >= 0)
		round->work[inbox->receiver].received += inbox->count;
	for (const Feed *feed = round->feeds[inbox->cell]; feed != NULL; feed = feed->next)
	{
		host_check_cancel();
		if (inbox->positions == NULL)
			deal(round, &round->pieces[feed->outlets[0].piece], inbox->receiver, inbox->values,
				 inbox->count);
		else
			for (OutletSet left = sort_by_zone(network, inbox, feed); left != 0; left &= left - 1)
				deal(round, &round->pieces[feed->outlets[first_outlet(left)].piece],
					 inbox->receiver, network->sorting->selected,
					 select_values(network->sorting, first_outlet(left)));
	}
	inbox->count = 0;
}

static Inbox *
inbox_of(Network *network, int cell, int receiver)
{
	Inbox *inbox = network->inboxes[cell];

	while (inbox != NULL && inbox->receiver != receiver)
		inbox = inbox->next;
	if (inbox != NULL)
		return inbox;

	inbox = HOST_ARRAY(Inbox, 1);
	*inbox = (Inbox){.values = HOST_ARRAY(double, network->capacity),
					 .cell = cell,
					 .receiver = receiver,
					 .next = network->inboxes[cell]};
	for (const Feed *feed = network->round->feeds[cell]; feed != NULL; feed = feed->next)
		if (!feed_takes_all(feed) && inbox->positions == NULL)
			inbox->positions = HOST_ARRAY(Position, network->capacity);
	return network->inboxes[cell] = inbox;
}

/*
 * The places at which one station is nearer than another are a half plane. So a station that is no
 * nearer than the receiver at any corner of a square is nowhere in it. Returns the one other that
 * may be, the receiver if there is none, or -1 if there are several.
 */
static int
find_rival(const City *city, int receiver, Box square)
{
	int rival = receiver;

	for (int i = 0; i < city->station_count && receiver >= 0; i++)
	{
		bool nearer = false;

		for (int corner = 0; corner < 4 && i != receiver && city->stations[i].trusted; corner++)
		{
			double x = corner & 1 ? square.x_max : square.x_min;
			double y = corner & 2 ? square.y_max : square.y_min;

			nearer |= station_remoteness(&city->stations[i], x, y) <=
					  station_remoteness(&city->stations[receiver], x, y);
		}
		if (nearer && rival != receiver)
			return -1;
		rival = nearer ? i : rival;
	}
	return rival;
}

static Inbox *
find_inbox(Network *network, const Report *report, int column, int row)
{
	const City *city = network->round->city;
	int			number = column * network->square_side + row;
	Square	   *square = &network->squares[number];
	int			cell = (column >> network->shift) * city->side + (row >> network->shift);
	int			receiver;

	if (square->inboxes[0] != NULL)
		return square->inboxes[station_remoteness(&city->stations[square->inboxes[1]->receiver],
												  report->x, report->y) <
							   station_remoteness(&city->stations[square->inboxes[0]->receiver],
												  report->x, report->y)];
	receiver = city_nearest_station(city, report->x, report->y);
	if (!square->examined)
	{
		double size = ldexp(city->cell_size, -network->shift);
		int	   rival =
			find_rival(city, receiver,
					   (Box){column * size, row * size, (column + 1) * size, (row + 1) * size});

		square->examined = true;
		if (rival == receiver)
			network->square_inboxes[number] = inbox_of(network, cell, receiver);
		else if (rival >= 0)
		{
			square->inboxes[rival < receiver] = inbox_of(network, cell, receiver);
			square->inboxes[rival > receiver] = inbox_of(network, cell, rival);
		}
	}
	return inbox_of(network, cell, receiver);
}

static void
receive(Network *network, const Report *reports, int count)
{
	/* Scaling by a power of two is exact, so squares agree with cell_of_point(). */
	double size = ldexp(network->round->city->cell_size, -network->shift);

	for (const Report *report = reports; report < reports + count; report++)
	{
		int	   column = (int) (report->x / size);
		int	   row = (int) (report->y / size);
		Inbox *inbox = network->square_inboxes[column * network->square_side + row];

		if (inbox == NULL)
			inbox = find_inbox(network, report, column, row);
		inbox->values[inbox->count] = report->value;
		prefetch_for_appending(&inbox->values[inbox->count]);
		if (inbox->positions != NULL)
		{
			inbox->positions[inbox->count] = (Position){report->x, report->y};
			prefetch_for_appending(&inbox->positions[inbox->count]);
		}
		if (++inbox->count == network->capacity)
			empty_inbox(network, inbox);
	}
}

static Network
network_create(Round *round)
{
	const City *city = round->city;
	int			inboxes = city->cell_count + 4 * city->station_count;
	Network		network = {
			round, (int) fmin(MAX_INBOX, fmax(MIN_INBOX, 1.0 * INBOXES_READINGS / inboxes)),
			.inboxes = HOST_ARRAY_ZERO(Inbox *, city->cell_count), .sorting = HOST_ARRAY(Sorting, 1)};

	while (city->side << (network.shift + 1) <= MAX_SQUARES_A_SIDE)
		network.shift++;
	network.square_side = city->side << network.shift;
	network.square_inboxes = HOST_ARRAY_ZERO(Inbox *, network.square_side * network.square_side);
	network.squares = HOST_ARRAY_ZERO(Square, network.square_side * network.square_side);
	return network;
}

static void
network_close(Network *network)
{
	for (int cell = 0; cell < network->round->city->cell_count; cell++)
		while (network->inboxes[cell] != NULL)
		{
			Inbox *inbox = network->inboxes[cell];

			empty_inbox(network, inbox);
			network->inboxes[cell] = inbox->next;
			host_free(inbox->values);
			host_free(inbox->positions);
			host_free(inbox);
		}
	host_free(network->inboxes);
	host_free(network->sorting);
	host_free(network->square_inboxes);
	host_free(network->squares);
}

static void
finish_piece(Round *round, Piece *piece)
{
	const City *city = round->city;

	host_check_cancel();
	for (Share *share = piece->shares; share < piece->shares + piece->share_count; share++)
	{
		StationWork *work = &round->work[share->station];
		double		 started;

		if (share->sketch == NULL)
		{
			piece->missing += share->arrived;
			continue;
		}
		started = city->clock();
		share_finish(share);
		share->time += city->clock() - started;
		work->arrived += share->arrived;
		work->kept += share->kept;
		work->sketch_time += share->time * city->stations[share->station].lag;
		work->bytes_sent += (int64_t) share->bytes;
	}
}

void
network_run(Round *round, ReportSource *source, ReportListener *listener)
{
	Network network = network_create(round);

	for (int64_t first = 0; first < round->readings; first += READ_BATCH)
	{
		Report reports[READ_BATCH];
		int	   count =
			   round->readings - first < READ_BATCH ? (int) (round->readings - first) : READ_BATCH;

		host_check_cancel();
		source->read(source, first, count, reports);
		if (listener != NULL)
			listener->hear(listener, reports, first, count, round->readings);
		receive(&network, reports, count);
	}
	network_close(&network);
	for (int i = 0; i < round->piece_count; i++)
		finish_piece(round, &round->pieces[i]);
}
