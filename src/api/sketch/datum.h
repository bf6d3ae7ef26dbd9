/* Between the SQL type sqm_sketch and the core's Sketch. */
#ifndef SQM_API_SKETCH_DATUM_H
#define SQM_API_SKETCH_DATUM_H

#include "core/sketch/sketch.h"

/* A sketch that the caller owns, in the current memory context. */
extern Sketch *sketch_from_datum(Datum datum);

/* A flat varlena that holds the stored form. */
extern Datum sketch_to_datum(Sketch *sketch);

/* Merge a value of the type into a sketch, without the cost of decoding it into another. */
extern void sketch_merge_datum(Sketch *into, Datum datum);

/* Registers sqm.simd. */
extern void sketch_define_settings(void);

#endif
