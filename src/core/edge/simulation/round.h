/*
 * One unit window of a simulation: its plan, and what became of it. A round and
 * all that it points to belong to the host's current region, to be freed with it.
 *
 * A piece is a set of readings that is sketched once, however many monitors need
 * it: a cell, or a part of one that a feed picks out. A plan deals each piece's
 * readings among stations, in shares.
 */
#ifndef SQM_CORE_SIMULATION_ROUND_H
#define SQM_CORE_SIMULATION_ROUND_H

#include "core/edge/simulation/city.h"
#include "core/edge/simulation/feed.h"
#include "core/edge/simulation/readings.h"
#include "core/edge/simulation/share.h"

typedef struct Piece
{
	int		cell;			/* -1 if it spans cells */
	bool	in_cell_sketch; /* such pieces hold each reading once */
	double	volume;			/* as forecast */
	int64_t arrived;
	int64_t missing; /* lost with a station that failed or was left out */
	int		share_count;
	Share  *shares; /* by rising error */
} Piece;

typedef enum PieceUse
{
	USE_COVERED,  /* of a cell that lies in the region */
	USE_EXACT,	  /* of the part of a border cell that does */
	USE_INCLUDED, /* a border cell taken whole, and so extra */
	USE_EXCLUDED, /* a border cell left out, and so missing */
} PieceUse;

typedef struct Need
{
	int		 cell;
	int		 piece;
	PieceUse use;
} Need;

/* A monitor, as one round serves it. */
typedef struct Watch
{
	const CityArea *area; /* NULL is everywhere */
	double			bound;

	Need *needs;
	int	  need_count;

	int		merged_by; /* -1 if no station could */
	Sketch *answer;
	double	latency; /* of the slowest sketch that it needs */
} Watch;

/* What one station did. A reading counts once for each piece that it is in. */
typedef struct StationWork
{
	double	keep_rate;
	int64_t received; /* from devices */
	int64_t arrived;  /* for its sketches */
	int64_t kept;
	double	sketch_time; /* these two with its lag */
	double	merge_time;
	int64_t bytes_sent;
	bool	left_out;
} StationWork;

typedef struct Round
{
	City		*city;
	Random		 random;
	int64_t		 readings;
	Watch		*watches;
	int			 watch_count;
	Piece		*pieces;
	int			 piece_count;
	int			 piece_capacity;
	Feed	   **feeds; /* a list for each cell */
	StationWork *work;	/* for each station */

	double planning_time; /* the forecast included */
	double ebd_time;	  /* with sharing and balancing */
} Round;

typedef struct RoundTotals
{
	int64_t shed; /* these two of the cells' sketches */
	int64_t lost;
	double	slowest_sketch; /* the paper's L_DS */
	double	sketching_time; /* processor time of all stations, without their lags */
	int64_t bytes_sent;
	int64_t memory; /* of the stations' sketches */
} RoundTotals;

/* The first pieces are the cells, in order, with no feeds or shares yet. */
extern Round *round_create(City *city, int64_t readings, Watch *watches, int watch_count,
						   uint64_t seed);

/* Returns its number. Pointers to pieces do not survive this. */
extern int round_add_piece(Round *round, int cell);

/* Send a cell's readings to a piece: those in an area or, for NULL, all. */
extern void round_add_feed(Round *round, int cell, int piece, const CityArea *area);

/* Give a piece a share at each of these stations whose fraction is above 0. */
extern void round_split_piece(Round *round, int piece, const int *stations, const double *fractions,
							  int count);

extern RoundTotals round_totals(const Round *round);

/* Merge in what the stations made of a piece, with the loss that its use brings. */
extern void round_merge_piece(const Round *round, int piece, PieceUse use, Sketch *into);

/* Whether a share's sketch reaches those who merge it. */
static inline bool
share_is_delivered(const Round *round, const Share *share)
{
	return share->sketch != NULL && !round->work[share->station].left_out;
}

#endif
