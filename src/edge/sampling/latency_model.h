/* Between SQL and the core's latency model. */
#ifndef SQM_API_SAMPLING_LATENCY_MODEL_H
#define SQM_API_SAMPLING_LATENCY_MODEL_H

#include "datatype/timestamp.h"
#include "fmgr.h"

#include "core/edge/sampling/latency_model.h"

/* An interval that is neither NULL nor negative, in microseconds. */
extern double latency_argument(FunctionCallInfo fcinfo, int position, const char *name);
extern double latency_of_interval(const Interval *interval, const char *name);

/* The curve of the model at "position", for the features, which may be NULL, at "features_at". */
extern LatencyCurve latency_curve_argument(FunctionCallInfo fcinfo, int position, int features_at);

extern Datum latency_to_interval(double microseconds);

#endif
