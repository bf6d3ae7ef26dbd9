/* Building a round's pieces, and reading what the stations made of them. */
#include "core/edge/simulation/round.h"

Round *
round_create(City *city, int64_t readings, Watch *watches, int watch_count, uint64_t seed)
{
	Round *round = HOST_ARRAY_ZERO(Round, 1);

	round->city = city;
	round->random = random_from_seed(seed);
	round->readings = readings;
	round->watches = watches;
	round->watch_count = watch_count;
	round->pieces = HOST_ARRAY(Piece, city->cell_count);
	for (int cell = 0; cell < city->cell_count; cell++)
		round->pieces[cell] = (Piece){.cell = cell, .in_cell_sketch = true};
	round->piece_count = round->piece_capacity = city->cell_count;
	round->feeds = HOST_ARRAY_ZERO(Feed *, city->cell_count);
	round->work = HOST_ARRAY(StationWork, city->station_count);
	for (int i = 0; i < city->station_count; i++)
		round->work[i] = (StationWork){.keep_rate = 1};
	return round;
}

int
round_add_piece(Round *round, int cell)
{
	if (round->piece_count == round->piece_capacity)
	{
		round->piece_capacity *= 2;
		round->pieces = host_realloc(round->pieces, sizeof(Piece) * round->piece_capacity);
	}
	round->pieces[round->piece_count] = (Piece){.cell = cell};
	return round->piece_count++;
}

void
round_add_feed(Round *round, int cell, int piece, const CityArea *area)
{
	round->feeds[cell] = feed_add_area(round->feeds[cell], piece, area);
}

void
round_split_piece(Round *round, int piece, const int *stations, const double *fractions, int count)
{
	Share *shares;
	int	   used = 0;

	for (int i = 0; i < count; i++)
		used += fractions[i] > 0;
	shares = HOST_ARRAY(Share, used);
	round->pieces[piece].shares = shares;
	round->pieces[piece].share_count = used;

	for (int i = 0, placed = 0; i < count; i++)
	{
		double error = round->city->stations[stations[i]].error;
		int	   place = placed;

		if (!(fractions[i] > 0))
			continue;
		for (; place > 0 && shares[place - 1].error > error; place--)
			shares[place] = shares[place - 1];
		shares[place] = (Share){.station = stations[i], .error = error, .fraction = fractions[i]};
		placed++;
	}
}

RoundTotals
round_totals(const Round *round)
{
	RoundTotals totals = {0};

	for (int i = 0; i < round->piece_count; i++)
	{
		const Piece *piece = &round->pieces[i];

		totals.lost += piece->in_cell_sketch ? piece->missing : 0;
		for (const Share *share = piece->shares; share < piece->shares + piece->share_count;
			 share++)
		{
			totals.sketching_time += share->time;
			totals.memory += share->sketch != NULL ? (int64_t) sketch_memory(share->sketch) : 0;
			if (!share_is_delivered(round, share))
				continue;
			totals.shed += piece->in_cell_sketch ? share->arrived - share->kept : 0;
			totals.slowest_sketch = fmax(totals.slowest_sketch,
										 share->time * round->city->stations[share->station].lag);
		}
	}
	for (int i = 0; i < round->city->station_count; i++)
		totals.bytes_sent += round->work[i].bytes_sent;
	return totals;
}

void
round_merge_piece(const Round *round, int piece, PieceUse use, Sketch *into)
{
	const Piece *from = &round->pieces[piece];
	SketchLoss	 loss = {.missing = use == USE_EXCLUDED ? from->arrived : from->missing};

	host_check_cancel();
	if (use == USE_INCLUDED)
		loss.extra = from->arrived - from->missing;
	sketch_add_loss(into, loss);
	for (int i = 0; i < from->share_count && use != USE_EXCLUDED; i++)
		if (share_is_delivered(round, &from->shares[i]))
			sketch_merge(into, from->shares[i].sketch);
}
