/* Between the SQL type sqm_sketch and the core's Sketch. */
#include "postgres.h"

#include "fmgr.h"

#include "api/compat.h"
#include "api/sketch/datum.h"

Sketch *
sketch_from_datum(Datum datum)
{
	bytea  *stored = DatumGetByteaPP(datum);
	Sketch *sketch = sketch_decode((uint8 *) VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored));

	if (PointerGetDatum(stored) != datum)
		pfree(stored);
	return sketch;
}

void
sketch_merge_datum(Sketch *into, Datum datum)
{
	bytea *stored = DatumGetByteaPP(datum);

	sketch_merge_encoded(into, (uint8 *) VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored));
	if (PointerGetDatum(stored) != datum)
		pfree(stored);
}

Datum
sketch_to_datum(Sketch *sketch)
{
	bytea *stored = palloc(VARHDRSZ + sketch_encoded_limit(sketch));

	SET_VARSIZE(stored, VARHDRSZ + sketch_encode(sketch, (uint8 *) VARDATA(stored)));
	return PointerGetDatum(stored);
}
