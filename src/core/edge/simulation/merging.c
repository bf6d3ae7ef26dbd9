/* Leaving out stragglers, and merging each monitor's sketches at a chosen station. */
#include "core/edge/allocation/allocation.h"
#include "core/edge/simulation/merging.h"

/* A straggler has more than this lag, and takes this many times as long as any that has not. */
#define STRAGGLER_LAG 4
#define STRAGGLER_DELAY 2

/* A merge of this many sketches has a complexity of one half. */
#define MIDDLING_MERGE 32

/* Merging an entry costs about as much as sketching this many readings. */
#define READINGS_PER_ENTRY 4

static double
finishing_time(const Round *round, int station)
{
	return round->work[station].sketch_time + round->city->stations[station].link_delay;
}

static bool
was_slow(const Round *round, int station)
{
	return round->city->stations[station].lag > STRAGGLER_LAG;
}

/*
 * Whether a watch has no need of a station, or keeps its bound without it. A
 * sketch of one value makes no error itself, so its certificate is the loss alone.
 */
static bool
can_do_without(const Round *round, const Watch *watch, int station)
{
	Sketch *losses = sketch_create(SKETCH_DEFAULT_EPSILON);
	double	ranks = 0;
	bool	needed = false;
	double	error;

	for (const Need *need = watch->needs; need < watch->needs + watch->need_count; need++)
	{
		const Piece *piece = &round->pieces[need->piece];
		SketchLoss	 loss = {.missing = piece->arrived};

		host_check_cancel();
		for (int i = 0; i < piece->share_count && need->use != USE_EXCLUDED; i++)
		{
			const Share *share = &piece->shares[i];

			needed |= share->station == station && share->arrived > 0;
			if (share->station == station || !share_is_delivered(round, share))
				continue;
			sketch_add_weighted(losses, 0, share->arrived);
			ranks += share->error * (double) share->arrived;
			loss.missing -= share->arrived;
			loss.extra += need->use == USE_INCLUDED ? share->arrived : 0;
			loss.variance += sketch_loss(share->sketch).variance;
		}
		sketch_add_loss(losses, loss);
	}
	error = ranks / fmax(1, (double) sketch_count(losses)) +
			sketch_worst_error(losses, SKETCH_DEFAULT_CONFIDENCE);
	sketch_free(losses);
	return !needed || error <= watch->bound;
}

static void
leave_out_if_affordable(Round *round, int station)
{
	for (int i = 0; i < round->watch_count; i++)
		if (!can_do_without(round, &round->watches[i], station))
			return;
	round->work[station].left_out = true;
	for (Piece *piece = round->pieces; piece < round->pieces + round->piece_count; piece++)
		for (int i = 0; i < piece->share_count; i++)
			if (piece->shares[i].station == station)
				piece->missing += piece->shares[i].arrived;
}

void
merging_leave_out_stragglers(Round *round)
{
	double others_finish = 0;

	for (int i = 0; i < round->city->station_count; i++)
		if (!was_slow(round, i))
			others_finish = fmax(others_finish, finishing_time(round, i));

	/* With no monitor, or no station on time, nothing is gained by hurrying. */
	if (round->watch_count == 0 || others_finish == 0)
		return;
	for (int i = 0; i < round->city->station_count; i++)
		if (was_slow(round, i) && finishing_time(round, i) > STRAGGLER_DELAY * others_finish)
			leave_out_if_affordable(round, i);
}

/* What each station holds of one watch. */
typedef struct Holding
{
	int64_t readings;
	int64_t bytes;
} Holding;

typedef struct Merge
{
	Holding *holdings; /* for each station */
	int		 sketches;
	double	 readings;
	double	 entries;
} Merge;

static Merge
survey_watch(const Round *round, Watch *watch)
{
	Merge merge = {.holdings = HOST_ARRAY_ZERO(Holding, round->city->station_count)};

	watch->latency = 0;
	for (const Need *need = watch->needs; need < watch->needs + watch->need_count; need++)
		for (int i = 0; i < round->pieces[need->piece].share_count; i++)
		{
			const Share *share = &round->pieces[need->piece].shares[i];

			if (need->use == USE_EXCLUDED || !share_is_delivered(round, share))
				continue;
			merge.holdings[share->station].readings += share->arrived;
			merge.holdings[share->station].bytes += (int64_t) share->bytes;
			merge.sketches++;
			merge.readings += (double) share->arrived;
			merge.entries += (double) sketch_entry_count(share->sketch);
			watch->latency =
				fmax(watch->latency, share->time * round->city->stations[share->station].lag);
		}
	return merge;
}

/* A station is relevant as far as it holds the readings, and loaded against the busiest. */
static int
choose_merger(const Round *round, const Merge *merge, double deadline)
{
	const City *city = round->city;
	EdgeNode   *nodes = HOST_ARRAY(EdgeNode, city->station_count);
	int		   *numbers = HOST_ARRAY(int, city->station_count);
	EdgeQuery	query = {(double) merge->sketches / (merge->sketches + MIDDLING_MERGE), deadline};
	double		busiest = DBL_MIN;
	int			count = 0;
	int			best;

	for (int i = 0; i < city->station_count; i++)
		if (!round->work[i].left_out)
			busiest = fmax(busiest, round->work[i].sketch_time + round->work[i].merge_time);
	for (int i = 0; i < city->station_count; i++)
	{
		const StationWork *work = &round->work[i];
		double time = city->stations[i].unit_latency * READINGS_PER_ENTRY * merge->entries;

		if (!city->stations[i].up || work->left_out)
			continue;
		numbers[count] = i;
		nodes[count++] =
			(EdgeNode){.relevance = (double) merge->holdings[i].readings / fmax(1, merge->readings),
					   .load = (work->sketch_time + work->merge_time) / busiest,
					   .speed = 1 / (time + city->stations[i].link_delay)};
	}
	best = allocation_best(allocation_builtin_model(), query, nodes, count);
	best = best < 0 ? -1 : numbers[best];
	host_free(nodes);
	host_free(numbers);
	return best;
}

static void
merge_watch(Round *round, Watch *watch, double deadline, double *next_hops)
{
	const City *city = round->city;
	Merge		merge = survey_watch(round, watch);
	int			merger = choose_merger(round, &merge, deadline);
	double		started = city->clock();

	watch->merged_by = merger;
	watch->answer = sketch_create(SKETCH_DEFAULT_EPSILON);
	for (const Need *need = watch->needs; need < watch->needs + watch->need_count; need++)
		round_merge_piece(round, need->piece, need->use, watch->answer);
	(void) sketch_entry_count(watch->answer);

	if (merger >= 0)
	{
		round->work[merger].merge_time += (city->clock() - started) * city->stations[merger].lag;
		for (int i = 0; i < city->station_count; i++)
		{
			if (merge.holdings[i].readings == 0)
				continue;
			round->work[i].bytes_sent += i == merger ? 0 : merge.holdings[i].bytes;
			next_hops[i] = fmax(next_hops[i],
								round->work[merger].merge_time + city->stations[merger].link_delay);
		}
	}
	host_free(merge.holdings);
}

void
merging_run(Round *round, double deadline)
{
	City   *city = round->city;
	double *next_hops = HOST_ARRAY_ZERO(double, city->station_count);

	for (int i = 0; i < round->watch_count; i++)
		merge_watch(round, &round->watches[i], deadline, next_hops);
	for (int i = 0; i < city->station_count; i++)
		city->stations[i].next_hop = city->stations[i].link_delay + next_hops[i];
	host_free(next_hops);
}
