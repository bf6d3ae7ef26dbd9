/* How well a node's data suits a query's ranges. */
#ifndef SQM_CORE_ALLOCATION_RELEVANCE_H
#define SQM_CORE_ALLOCATION_RELEVANCE_H

/* What the query asks for in one dimension, and what the node holds there. */
typedef struct Dimension
{
	double low;	 /* or -Infinity */
	double high; /* or Infinity */
	double mean;
	double stddev;
} Dimension;

/* The node is taken to hold mean ± z · stddev. A query that constrains nothing gives 1. */
extern double relevance_estimate(const Dimension *dimensions, int count, double z, double alpha);

#endif
