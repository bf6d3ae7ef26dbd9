/* The type sqm_latency_model: its input and output, training and prediction. */
#include "postgres.h"

#include <math.h>

#include "libpq/pqformat.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "api/arguments.h"
#include "api/compat.h"
#include "api/hex.h"
#include "api/result_row.h"
#include "edge/sampling/latency_model.h"
#include "core/edge/sampling/latency_trainer.h"

PG_FUNCTION_INFO_V1(sqm_latency_model_in);
PG_FUNCTION_INFO_V1(sqm_latency_model_out);
PG_FUNCTION_INFO_V1(sqm_latency_model_recv);
PG_FUNCTION_INFO_V1(sqm_latency_model_send);
PG_FUNCTION_INFO_V1(sqm_latency_train_add);
PG_FUNCTION_INFO_V1(sqm_latency_train_final);
PG_FUNCTION_INFO_V1(sqm_latency_predict);
PG_FUNCTION_INFO_V1(sqm_latency_inspect);

static LatencyModel
model_from_datum(Datum datum)
{
	bytea *stored = DatumGetByteaPP(datum);

	return latency_model_decode((uint8_t *) VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored));
}

static Datum
model_to_datum(const LatencyModel *model)
{
	bytea *stored = palloc(VARHDRSZ + LATENCY_MODEL_MAX_BYTES);

	SET_VARSIZE(stored, VARHDRSZ + latency_model_encode(model, (uint8_t *) VARDATA(stored)));
	return PointerGetDatum(stored);
}

static const double *
features_argument(FunctionCallInfo fcinfo, int position, int *count)
{
	*count = 0;
	if (position >= PG_NARGS() || PG_ARGISNULL(position))
		return NULL;
	return float8_elements(PG_GETARG_ARRAYTYPE_P(position), "features", count);
}

double
latency_of_interval(const Interval *interval, const char *name)
{
	int64 latency = interval_microseconds(interval, name);

	if (latency < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be zero or more, not \"%s\"", name, interval_text(interval)));
	return (double) latency;
}

double
latency_argument(FunctionCallInfo fcinfo, int position, const char *name)
{
	return latency_of_interval(DatumGetIntervalP(required_argument(fcinfo, position, name)), name);
}

LatencyCurve
latency_curve_argument(FunctionCallInfo fcinfo, int position, int features_at)
{
	LatencyModel  model = model_from_datum(PG_GETARG_DATUM(position));
	int			  count;
	const double *features = features_argument(fcinfo, features_at, &count);

	return latency_model_curve(&model, features, count);
}

Datum
latency_to_interval(double microseconds)
{
	if (!FLOAT8_FITS_IN_INT64(microseconds))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("a latency of %g seconds is too long for an interval", microseconds / 1e6));
	return microseconds_to_interval(llround(microseconds));
}

Datum
sqm_latency_model_in(PG_FUNCTION_ARGS)
{
	bytea *stored = bytes_from_hex(PG_GETARG_CSTRING(0), "sqm_latency_model", "sqm_latency_train");
	LatencyModel model = model_from_datum(PointerGetDatum(stored));

	return model_to_datum(&model);
}

Datum
sqm_latency_model_out(PG_FUNCTION_ARGS)
{
	PG_RETURN_CSTRING(bytes_to_hex(PG_GETARG_BYTEA_PP(0)));
}

Datum
sqm_latency_model_recv(PG_FUNCTION_ARGS)
{
	StringInfo	 message = (StringInfo) PG_GETARG_POINTER(0);
	int			 length = message->len - message->cursor;
	LatencyModel model =
		latency_model_decode((const uint8_t *) pq_getmsgbytes(message, length), length);

	return model_to_datum(&model);
}

Datum
sqm_latency_model_send(PG_FUNCTION_ARGS)
{
	PG_RETURN_BYTEA_P(PG_GETARG_BYTEA_P_COPY(0));
}

Datum
sqm_latency_train_add(PG_FUNCTION_ARGS)
{
	LatencyTrainer *trainer = PG_ARGISNULL(0) ? NULL : (LatencyTrainer *) PG_GETARG_POINTER(0);
	MemoryContext	group_context;

	if (!AggCheckCallContext(fcinfo, &group_context))
		elog(ERROR, "sqm_latency_train_add called outside an aggregate");
	if (!PG_ARGISNULL(1) && !PG_ARGISNULL(2))
	{
		int			  count;
		const double *features = features_argument(fcinfo, 3, &count);

		if (trainer == NULL)
		{
			MemoryContext caller_context = MemoryContextSwitchTo(group_context);

			trainer = latency_trainer_create(count);
			MemoryContextSwitchTo(caller_context);
		}
		latency_trainer_add(trainer, PG_GETARG_INT64(1), latency_argument(fcinfo, 2, "latency"),
							features, count);
	}
	fcinfo->isnull = trainer == NULL;
	PG_RETURN_POINTER(trainer);
}

Datum
sqm_latency_train_final(PG_FUNCTION_ARGS)
{
	LatencyModel model = latency_trainer_fit((LatencyTrainer *) PG_GETARG_POINTER(0));

	return model_to_datum(&model);
}

Datum
sqm_latency_predict(PG_FUNCTION_ARGS)
{
	LatencyCurve curve;

	if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
		PG_RETURN_NULL();
	curve = latency_curve_argument(fcinfo, 0, 2);
	return latency_to_interval(latency_curve_at(&curve, PG_GETARG_INT64(1)));
}

Datum
sqm_latency_inspect(PG_FUNCTION_ARGS)
{
	LatencyModel model = model_from_datum(PG_GETARG_DATUM(0));
	Datum		 values[] = {Int64GetDatum(model.timings), Int32GetDatum(model.feature_count),
							 latency_to_interval(model.residual)};

	return result_row(fcinfo, values);
}
