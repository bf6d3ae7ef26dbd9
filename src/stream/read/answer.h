/* Questions to a stream, and their answers. */
#ifndef SQM_STREAM_READ_ANSWER_H
#define SQM_STREAM_READ_ANSWER_H

#include "stream/store/store.h"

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
	const Stream   *stream;
	Monitor		   *monitor;  /* if set, it gives the region and the label */
	Datum			geometry; /* in its own SRID; 0 is everywhere */
	const CellId   *cells;	  /* if set, these whole cells, sorted, in place of a region */
	int				cell_count;
	Label			label;
	Period			period;
	double			bound;
	double			deadline; /* on the clock of monotonic_seconds() */
	QuestionSeries *series;	  /* NULL for a question on its own */
} Question;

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

/* From this server alone. The second has a sketch for each whole cell that the region touches. */
extern Answer	  answer_locally(const Question *question);
extern SketchMap *answer_by_cell_locally(const Question *question);

/* The question's period, less what has expired on this server. */
extern Period retained_period(const Question *question);

/* For a result that does not show its period. */
extern void warn_if_narrowed(const Stream *stream, Narrowing narrowing);

extern QuantileAnswer answer_quantile(const Answer *answer, double phi);

#endif
