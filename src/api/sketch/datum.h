/* Between the SQL type sqm_sketch and the core's Sketch. */
#ifndef SQM_API_SKETCH_DATUM_H
#define SQM_API_SKETCH_DATUM_H

#include "core/sketch/sketch.h"

/* A sketch that the caller owns, in the current memory context. */
extern Sketch *sketch_from_datum(Datum datum);

/* A flat varlena that holds the stored form. */
extern Datum sketch_to_datum(Sketch *sketch);

#endif
