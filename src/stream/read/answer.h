/* Questions to a stream, and their answers. */
#ifndef SQM_STREAM_READ_ANSWER_H
#define SQM_STREAM_READ_ANSWER_H

#include "stream/read/collector.h"

#define NO_DEADLINE INFINITY

/* What questions that are asked in a row, of one stream's nodes, learn from each other. */
typedef struct QuestionSeries
{
	MemoryContext memory;
	bool  is_unattended; /* no one would see an error, so whatever stops a node leaves it out */
	List *lost_shards;	 /* out of reach, and not waited for again */
} QuestionSeries;

typedef struct Question
{
	const Stream *stream;
	Monitor		 *monitor; /* if set, it gives the region and the criteria */
	List		 *regions; /* for a group, the GroupRegions asked about */
	Criteria	  criteria;

	/* Where. All that are set must hold. */
	Datum		  geometry; /* in its own SRID */
	const CellId *cells;	/* whole cells, sorted */
	int			  cell_count;
	Datum		  near; /* a geography */
	double		  distance;
	bool		  by_square; /* a sketch for each whole square of the level that the rest touches */
	int			  level;
	double		  cell_size; /* of the grid of those cells and squares, if it is not 0 */

	/* When. Both must hold. */
	Period period;
	Times  periods;

	double			bound;
	double			deadline; /* on the clock of monotonic_seconds() */
	QuestionSeries *series;	  /* NULL for a question on its own */
	Spill		   *spill;	  /* if set, only spill_drain() shows all of a period's sketches */
} Question;

static inline double
question_cell_size(const Question *question)
{
	return question->cell_size != 0 && (question->by_square || question->cells != NULL)
			   ? question->cell_size
			   : question->stream->cell_size;
}

/* The node whose retention cut an answer's period the most. */
typedef struct Narrowing
{
	const char *node; /* NULL if none did */
	TimestampTz kept_from;
} Narrowing;

typedef struct Answer
{
	Period	  period; /* the question's, less what has expired */
	Sketch	 *sketch; /* never NULL, but it may hold nothing */
	List	 *missing_nodes;
	Narrowing narrowing;
} Answer;

/* One row of sqm_answer. The value and its bounds mean nothing without readings. */
typedef struct QuantileAnswer
{
	double value;
	Bounds bounds;
	int64  readings;
	double error;
	double confidence;
} QuantileAnswer;

/* None of these checks rights. They read under the active snapshot. */
extern Question question_for_monitor(Monitor *monitor, const Stream *stream, Period period);
extern void		question_set_cells(Question *question, ArrayType *cells);

/* A question made ready, so that many periods share the work on its regions. */
typedef struct Asking Asking;

extern Asking *asking_begin(const Question *question);

/*
 * From this server alone, in the current context. The sketches are keyed by square or by slot, and
 * by the tags of their group. A region with a fault has none.
 */
extern SketchMap *asking_period(Asking *asking, Period period);

/* The sketches of a group's answer, made ready to be found by region. */
extern SketchMap *sketches_by_slot(const SketchMap *sketches);

/* A list of MapEntry, in order of key. A region with a fault has one, which says that nothing is
 * known. */
extern List *region_sketches(const SketchMap *by_slot, const GroupRegion *region);

/* Less what has expired on this server. */
extern Period retained_period(const Stream *stream, Period period);

/* For a result that does not show its period. */
extern void warn_if_narrowed(const Stream *stream, Narrowing narrowing);

extern QuantileAnswer answer_quantile(const Answer *answer, double phi);

#endif
