/* A scan's shape as nodes. */
#include "postgres.h"

#include "nodes/makefuncs.h"

#include "stream/planner/shape.h"

enum
{
	PACKED_HEAD,
	PACKED_CONDITIONS,
	PACKED_COLUMNS,
	PACKED_TEMPLATES,
	PACKED_FILTER,
};

bool reports_declined = false;

void
report_declined(const char *reason)
{
	if (reports_declined)
		ereport(NOTICE, errmsg("no stream answers this query: %s", reason));
}

void
check_epsilon(const Stream *stream, double epsilon)
{
	sketch_check_epsilon(epsilon);
	if (epsilon < stream->epsilon)
		decline(
			"stream \"%s\" is coarser than the aggregate, so give that an epsilon of %g or more",
			stream->name, stream->epsilon);
}

/* A bytea, in which the struct is aligned so that it can be read in place. */
static Const *
pack_struct(const void *bytes, size_t size)
{
	char *packed = palloc0(MAXALIGN(VARHDRSZ) + size);

	SET_VARSIZE(packed, MAXALIGN(VARHDRSZ) + size);
	memcpy(packed + MAXALIGN(VARHDRSZ), bytes, size);
	return makeConst(BYTEAOID, -1, InvalidOid, -1, PointerGetDatum(packed), false, false);
}

static void *
unpack_struct(const Const *packed)
{
	return DatumGetPointer(packed->constvalue) + MAXALIGN(VARHDRSZ);
}

static List *
pack_structs(const List *structs, size_t size)
{
	List *packed = NIL;

	foreach_ptr (const void, each, structs)
		packed = lappend(packed, pack_struct(each, size));
	return packed;
}

static List *
unpack_structs(const List *packed)
{
	List *structs = NIL;

	foreach_ptr (const Const, each, packed)
		structs = lappend(structs, unpack_struct(each));
	return structs;
}

List *
shape_pack(const ScanShape *shape)
{
	return list_make5(
		pack_struct(shape, sizeof(ScanShape)), pack_structs(shape->conditions, sizeof(Condition)),
		pack_structs(shape->columns, sizeof(OutputColumn)), shape->templates, shape->filter);
}

ScanShape *
shape_unpack(const List *packed)
{
	ScanShape *shape = palloc(sizeof(ScanShape));

	*shape = *(ScanShape *) unpack_struct(list_nth(packed, PACKED_HEAD));
	shape->conditions = unpack_structs(list_nth(packed, PACKED_CONDITIONS));
	shape->columns = unpack_structs(list_nth(packed, PACKED_COLUMNS));
	shape->templates = list_nth(packed, PACKED_TEMPLATES);
	shape->filter = list_nth(packed, PACKED_FILTER);
	return shape;
}
