/* Which of a stream's readings are asked about, place and time aside, and in what groups. */
#ifndef SQM_STREAM_CATALOG_CRITERIA_H
#define SQM_STREAM_CATALOG_CRITERIA_H

#include "nodes/pg_list.h"

#include "core/sketch/slice.h"
#include "core/storage/tags.h"

/* A label that a dimension may have, in the database's encoding. NO_LABEL matches NULL. */
typedef struct Match
{
	int	  dimension;
	Label label;
} Match;

/* What a WHERE clause can ask beyond matches and a threshold. It is never stored or sent. */
typedef struct Refinement
{
	uint32	 ranged; /* the measures that must have a value within their range */
	KeyRange ranges[MAX_MEASURES];

	bits8 tested; /* the dimensions whose labels, as they are stored, must pass */
	bool (*label_passes)(void *context, int dimension, Label label);
	void *context;
} Refinement;

/* All zeroes ask for every value of the first measure, in one group. */
typedef struct Criteria
{
	int	  measure;
	bits8 group_by; /* a bit for each dimension */
	bits8 matched;	/* the dimensions that must have one of their matches */
	List *matches;

	bool   has_above;
	bool   has_below;
	double above;
	double below;

	const Refinement *refinement;
} Criteria;

static inline void
criteria_add_match(Criteria *criteria, int dimension, Label label)
{
	Match *match = palloc(sizeof(Match));

	*match = (Match){dimension, label};
	criteria->matched |= 1 << dimension;
	criteria->matches = lappend(criteria->matches, match);
}

/* What the released functions mean by a label, where NO_LABEL is all. */
static inline Criteria
criteria_of_label(Label label)
{
	Criteria criteria = {0};

	if (label.text != NULL)
		criteria_add_match(&criteria, 0, label);
	return criteria;
}

/* The reverse. */
static inline Label
criteria_label(const Criteria *criteria)
{
	return criteria->matches != NIL ? ((Match *) linitial(criteria->matches))->label : NO_LABEL;
}

static inline bits8
criteria_tested(const Criteria *criteria)
{
	return criteria->refinement != NULL ? criteria->refinement->tested : 0;
}

static inline uint32
criteria_ranged(const Criteria *criteria)
{
	return criteria->refinement != NULL ? criteria->refinement->ranged : 0;
}

static inline bool
criteria_use_labels(const Criteria *criteria)
{
	return (criteria->group_by | criteria->matched | criteria_tested(criteria)) != 0;
}

static inline bool
criteria_have_threshold(const Criteria *criteria)
{
	return criteria->has_above || criteria->has_below;
}

#endif
