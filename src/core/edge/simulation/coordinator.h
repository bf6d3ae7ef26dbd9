/* The coordinator: splits monitors into shared pieces, and the pieces among stations. */
#ifndef SQM_CORE_SIMULATION_COORDINATOR_H
#define SQM_CORE_SIMULATION_COORDINATOR_H

#include "core/edge/planning/ebd.h"
#include "core/edge/simulation/round.h"

/* All but the first take a border cell whole or leave it out. */
typedef enum BorderPolicy
{
	BORDERS_EXACT,
	BORDERS_LEAST_ERROR,
	BORDERS_PAPER,
	BORDERS_INCLUDE_ALL,
	BORDERS_EXCLUDE_ALL,
} BorderPolicy;

/* The policies' names in that order, then NULL. */
extern const char *const border_policy_names[];

typedef struct PlanSettings
{
	BorderPolicy borders;
	EbdOptions	 ebd;
	double		 epsilon; /* the bound of cells that no monitor needs */
} PlanSettings;

/* The stations that can serve a box, as planning takes them. There may be none. */
typedef struct Candidates
{
	int		*numbers;
	Stations stations;
} Candidates;

extern Candidates coordinator_candidates(const City *city, Box box);

/* Give the round its pieces, feeds and shares, and its watches their needs. */
extern void coordinator_plan(Round *round, ReportSource *source, const PlanSettings *settings);

#endif
