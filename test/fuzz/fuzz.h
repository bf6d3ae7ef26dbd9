/* What a fuzz target provides, and what the driver gives it. */
#ifndef SQM_TEST_FUZZ_H
#define SQM_TEST_FUZZ_H

#include "../unit/harness.h"
#include "../unit/readings.h"

/*
 * Parse the bytes, call stop_catching_failures(), and use what they held. A failure before that
 * call is a refusal, and one after it is a bug.
 */
extern void fuzz_input(const uint8_t *bytes, size_t length);

/* Pass valid inputs to add_seed(), which fails if one is refused. */
extern void fuzz_seeds(void);
extern void add_seed(const void *bytes, size_t length);

/* Sketches of every shape and coding, by number. */
extern Sketch *varied_sketch(int number);

/* Ask a sketch everything, and check that the answers agree with one another. */
extern void question_sketch(Sketch *sketch);

/* Whether the sum of the two is within what a sketch can count. */
extern bool can_merge(const Sketch *a, const Sketch *b);

#endif
