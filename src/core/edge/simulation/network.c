/*
 * A station gathers what devices send it in an inbox for each cell. A full inbox
 * is a mini-batch: each piece that the cell feeds deals it among its stations.
 * Memory follows the cells and the stations, never the readings.
 */
#include "core/edge/simulation/network.h"

#define READ_BATCH 1024

/* All inboxes together hold about this many readings. */
#define INBOXES_READINGS (1 << 20)
#define MIN_INBOX 16
#define MAX_INBOX 4096

/* Cells are cut into squares, at most this many across the city, which remember their inbox. */
#define MAX_SQUARES_A_SIDE 128

/* x and y, to be compared at once. */
typedef double Position __attribute__((vector_size(16), aligned(8)));

typedef struct Inbox
{
	int			  count;
	double		 *values;
	Position	 *positions; /* NULL if no feed of the cell looks at them */
	int			  cell;
	int			  receiver; /* -1 if no station is trusted */
	struct Inbox *next;		/* of the same cell */
} Inbox;

typedef struct Network
{
	Round  *round;
	int		capacity;
	Inbox **inboxes; /* a list for each cell */

	int		shift; /* a cell is 2^shift squares across */
	int		square_side;
	Inbox **square_inboxes; /* NULL unless one station is known to be nearest to all of it */
	bool   *square_examined;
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

static inline int
is_between(Position position, Position least, Position most)
{
	int64_t __attribute__((vector_size(16))) within = (position >= least) & (position <= most);

	return (int) (within[0] & within[1] & 1);
}

/* Copy out the values that lie in an area, and return how many. The box spares most a call. */
static int
select_values(const Inbox *inbox, const CityArea *area, double *selected)
{
	const Position *positions = inbox->positions;
	const double   *values = inbox->values;
	int				held = inbox->count;
	Position		least = {area->box.x_min, area->box.y_min};
	Position		most = {area->box.x_max, area->box.y_max};
	int				count = 0;

	if (area->contains == NULL)
		for (int i = 0; i < held; i++)
		{
			selected[count] = values[i];
			count += is_between(positions[i], least, most);
		}
	else
		for (int i = 0; i < held; i++)
		{
			selected[count] = values[i];
			if (is_between(positions[i], least, most))
				count += area->contains(area->region, positions[i][0], positions[i][1]);
		}
	return count;
}

static void
empty_inbox(Round *round, Inbox *inbox)
{
	if (inbox->receiver >= 0)
		round->work[inbox->receiver].received += inbox->count;
	for (const Feed *feed = round->feeds[inbox->cell]; feed != NULL; feed = feed->next)
	{
		Piece *piece = &round->pieces[feed->piece];
		double selected[MAX_INBOX];

		host_check_cancel();
		if (inbox->positions == NULL || feed->area == NULL)
			deal(round, piece, inbox->receiver, inbox->values, inbox->count);
		else
			deal(round, piece, inbox->receiver, selected,
				 select_values(inbox, feed->area, selected));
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
		if (feed->area != NULL && inbox->positions == NULL)
			inbox->positions = HOST_ARRAY(Position, network->capacity);
	return network->inboxes[cell] = inbox;
}

/* The places nearest to a station are convex, so one nearest to a square's corners has it all. */
static Inbox *
find_inbox(Network *network, const Report *report, int column, int row)
{
	const City *city = network->round->city;
	int			square = column * network->square_side + row;
	int			receiver = city_nearest_station(city, report->x, report->y);
	int			cell = (column >> network->shift) * city->side + (row >> network->shift);
	Inbox	   *inbox = inbox_of(network, cell, receiver);
	double		size = ldexp(city->cell_size, -network->shift);

	if (network->square_examined[square])
		return inbox;
	network->square_examined[square] = true;
	for (int east = 0; east < 2; east++)
		for (int north = 0; north < 2; north++)
			if (city_nearest_station(city, (column + east) * size, (row + north) * size) !=
				receiver)
				return inbox;
	return network->square_inboxes[square] = inbox;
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
		if (inbox->positions != NULL)
			inbox->positions[inbox->count] = (Position){report->x, report->y};
		if (++inbox->count == network->capacity)
			empty_inbox(network->round, inbox);
	}
}

static Network
network_create(Round *round)
{
	const City *city = round->city;
	int			inboxes = city->cell_count + 4 * city->station_count;
	Network		network = {round,
						   (int) fmin(MAX_INBOX, fmax(MIN_INBOX, 1.0 * INBOXES_READINGS / inboxes)),
						   .inboxes = HOST_ARRAY_ZERO(Inbox *, city->cell_count)};

	while (city->side << (network.shift + 1) <= MAX_SQUARES_A_SIDE)
		network.shift++;
	network.square_side = city->side << network.shift;
	network.square_inboxes = HOST_ARRAY_ZERO(Inbox *, network.square_side * network.square_side);
	network.square_examined = HOST_ARRAY_ZERO(bool, network.square_side *network.square_side);
	return network;
}

static void
network_close(Network *network)
{
	for (int cell = 0; cell < network->round->city->cell_count; cell++)
		while (network->inboxes[cell] != NULL)
		{
			Inbox *inbox = network->inboxes[cell];

			empty_inbox(network->round, inbox);
			network->inboxes[cell] = inbox->next;
			host_free(inbox->values);
			host_free(inbox->positions);
			host_free(inbox);
		}
	host_free(network->inboxes);
	host_free(network->square_inboxes);
	host_free(network->square_examined);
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
