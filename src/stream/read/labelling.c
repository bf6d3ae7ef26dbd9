/* Matching and numbering labels. */
#include "postgres.h"

#include "miscadmin.h"

#include "stream/read/labelling.h"

/* A label's number is one of these, or else its code in "labels" plus NULL_LABEL. */
enum
{
	STRUCK_LABEL,
	NULL_LABEL,
};

/* Most labels are short, and are then known again by one comparison. */
#define SHORT_LABEL_BITS 12

typedef struct ShortLabel
{
	uint64 bytes; /* and, above them, the length plus one */
	uint32 number;
} ShortLabel;

typedef struct UsedDimension
{
	int			dimension;
	bool		is_grouped;
	bool		is_matched;
	bool		is_tested;
	bool		matches_null;
	Dictionary	labels;		  /* the matches if it has any, and otherwise those seen */
	uint32	   *numbers;	  /* by the latest chunk's code */
	ShortLabel *short_labels; /* NULL until enough have been looked up to pay for it */
	int64		lookups;
} UsedDimension;

struct Labelling
{
	const Stream   *stream;
	const Criteria *criteria;
	Label			encoded_label; /* a released function's, unless it is ASCII */
	int				used_count;
	UsedDimension	used[MAX_DIMENSIONS];
	uint64			chunk_number; /* of the latest chunk */
	Dictionary		combinations; /* of the numbers of several grouped dimensions */
};

static void
use_dimension(Labelling *labelling, int dimension)
{
	const Criteria *criteria = labelling->criteria;
	UsedDimension  *used = &labelling->used[labelling->used_count++];

	*used = (UsedDimension){.dimension = dimension,
							.is_grouped = criteria->group_by >> dimension & 1,
							.is_matched = criteria->matched >> dimension & 1,
							.is_tested = criteria_tested(criteria) >> dimension & 1,
							.labels.owner = labelling};
	foreach_ptr (const Match, match, criteria->matches)
	{
		Label stored = match->dimension == dimension
						   ? label_to_stored(labelling->stream, match->label)
						   : NO_LABEL;

		CHECK_FOR_INTERRUPTS();
		used->matches_null |= match->dimension == dimension && stored.text == NULL;
		if (stored.length <= LABEL_MAX_BYTES)
			dictionary_code(&used->labels, stored);
	}
}

Labelling *
labelling_create(const Stream *stream, const Criteria *criteria)
{
	Labelling *labelling = palloc(sizeof(Labelling));

	*labelling =
		(Labelling){.stream = stream, .criteria = criteria, .combinations.owner = labelling};
	if (list_length(criteria->matches) == 1 && !label_is_ascii(criteria_label(criteria)))
		labelling->encoded_label = criteria_label(criteria);
	for (int d = 0; d < stream->arity.dimensions; d++)
		if ((criteria->group_by | criteria->matched | criteria_tested(criteria)) >> d & 1)
			use_dimension(labelling, d);
	return labelling;
}

static bool
is_wanted(const Labelling *labelling, const UsedDimension *used, Label label)
{
	const Refinement *refinement = labelling->criteria->refinement;

	if (used->is_tested && !refinement->label_passes(refinement->context, used->dimension, label))
		return false;
	if (!used->is_matched ||
		(label.text == NULL ? used->matches_null : dictionary_find(&used->labels, label) != 0))
		return true;
	if (labelling->encoded_label.text != NULL)
		label_check_mismatch(labelling->stream, labelling->encoded_label, label);
	return false;
}

bool
labels_match(const Labelling *labelling, const Label *labels)
{
	for (const UsedDimension *used = labelling->used;
		 used < labelling->used + labelling->used_count; used++)
		if (!is_wanted(labelling, used, labels[used->dimension]))
			return false;
	return true;
}

static uint32
number_label(const Labelling *labelling, UsedDimension *used, Label label)
{
	return is_wanted(labelling, used, label) ? NULL_LABEL + dictionary_code(&used->labels, label)
											 : STRUCK_LABEL;
}

static inline uint32
number_short_label(const Labelling *labelling, UsedDimension *used, Label label)
{
	uint64 bytes =
		(load_uint64((const uint8 *) label.text) & ((UINT64CONST(1) << 8 * label.length) - 1)) |
		(uint64) (label.length + 1) << 56;
	ShortLabel *known =
		&used->short_labels[bytes * UINT64CONST(0x9E3779B97F4A7C15) >> (64 - SHORT_LABEL_BITS)];

	if (unlikely(known->bytes != bytes))
		*known = (ShortLabel){bytes, number_label(labelling, used, label)};
	return known->number;
}

static void
number_labels(const Labelling *labelling, UsedDimension *used, const Chunk *chunk)
{
	Label  labels[CHUNK_MAX_READINGS + 1];
	uint32 count = chunk_label_count(chunk, used->dimension);

	if (used->numbers == NULL)
		used->numbers = host_alloc_beside(labelling, (CHUNK_MAX_READINGS + 1) * sizeof(uint32));
	if (used->short_labels == NULL && (used->lookups += count) > 1 << SHORT_LABEL_BITS)
		used->short_labels =
			memset(host_alloc_beside(labelling, sizeof(ShortLabel) << SHORT_LABEL_BITS), 0,
				   sizeof(ShortLabel) << SHORT_LABEL_BITS);
	chunk_labels(chunk, used->dimension, labels);
	used->numbers[0] = number_label(labelling, used, NO_LABEL);
	for (uint32 code = 1; code <= count; code++)
		used->numbers[code] = used->short_labels != NULL && labels[code].length < sizeof(uint64)
								  ? number_short_label(labelling, used, labels[code])
								  : number_label(labelling, used, labels[code]);
}

void
strike_other_labels(Labelling *labelling, const CellRun *run, uint8 *relations, RunNumbers numbers)
{
	size_t count = run->count;

	for (int position = 0; position < labelling->used_count; position++)
	{
		UsedDimension *used = &labelling->used[position];
		uint32		  *own = numbers[position];
		const uint32  *by_code;

		if (run->chunk_number != labelling->chunk_number)
			number_labels(labelling, used, run->chunk);
		by_code = used->numbers;
		chunk_codes(run->chunk, used->dimension, run->first, count, own);
		for (size_t i = 0; i < count; i++)
			own[i] = by_code[own[i]];
		for (size_t i = 0; (used->is_matched || used->is_tested) && i < count; i++)
			relations[i] &= (uint8) - (own[i] != STRUCK_LABEL);
	}
	labelling->chunk_number = run->chunk_number;
}

const uint32 *
number_groups(Labelling *labelling, const RunNumbers numbers, const uint16 *rows, size_t count,
			  uint32 *groups)
{
	int positions[MAX_DIMENSIONS];
	int grouped = 0;

	for (int position = 0; position < labelling->used_count; position++)
		if (labelling->used[position].is_grouped)
			positions[grouped++] = position;
	if (grouped == 1)
		return numbers[positions[0]];
	for (size_t k = 0; k < count; k++)
	{
		uint32 combination[MAX_DIMENSIONS];

		for (int g = 0; g < grouped; g++)
			combination[g] = numbers[positions[g]][rows[k]];
		groups[rows[k]] =
			grouped == 0
				? 0
				: dictionary_code(&labelling->combinations,
								  (Label){(const char *) combination, grouped * sizeof(uint32)});
	}
	return groups;
}

void
labels_of_numbers(const Labelling *labelling, const RunNumbers numbers, size_t reading,
				  Label *labels)
{
	for (int position = 0; position < labelling->used_count; position++)
	{
		const UsedDimension *used = &labelling->used[position];

		labels[used->dimension] =
			dictionary_label(&used->labels, numbers[position][reading] - NULL_LABEL);
	}
}
