/* Generated detail of every shape, and checks that two copies of it agree. */
#ifndef SQM_TEST_DETAIL_SAMPLES_H
#define SQM_TEST_DETAIL_SAMPLES_H

#include "core/detail/chunk.h"

/* Each calls for another encoding. */
typedef enum RealKind
{
	ANY_BITS,
	UNIFORM_REALS,
	CENTS,
	CENTS_AND_ODDITIES,
	FLOAT4_REALS,
	FLOAT4_AND_ODDITIES,
	FEW_REALS,
	ONE_REAL,
	ODDITIES,
	SUBNORMALS,
	TINY_DECIMALS,
	LARGE_INTEGERS,
	REAL_KINDS
} RealKind;

#define SAMPLE_CELL_SIZE 250.0

extern double draw_real(Random *random, RealKind kind);

/* readings_append(), out of line: inlined, the linters take short arrays for overruns. */
extern void append_row(Readings *readings, int64_t time, double x, double y, const double *values,
					   uint32_t null_mask, const Label *labels);

/* The number picks the shape and each column's kind. Every row has a cell. */
extern Readings *varied_readings(int number, size_t count);

/* By their own coordinates. */
extern void locate_and_sort(Readings *readings, double cell_size);

/* Bit for bit, with cells and pixels if both are located. */
extern void check_same_row(const Readings *a, size_t a_row, const Readings *b, size_t b_row);
extern void check_same_readings(const Readings *a, const Readings *b);

/* Ask a chunk in every way, for random ranges, and compare with the rows from "row" on. */
extern void check_chunk_answers(const Chunk *chunk, const Readings *readings, size_t row);

/* A copy that ends in a right checksum, which it adds to the length. */
extern uint8_t *with_checksum(const uint8_t *bytes, size_t *length);

#endif
