/* The aggregates over readings: sqm_agg, sqm_quantile and sqm_quantiles. */
#include "postgres.h"

#include "fmgr.h"
#include "utils/memutils.h"

#include "api/arguments.h"
#include "api/compat.h"
#include "api/sketch/accessors.h"
#include "api/sketch/datum.h"
#include "core/sketch/summary.h"

PG_FUNCTION_INFO_V1(sqm_aggregate_support);
PG_FUNCTION_INFO_V1(sqm_agg_step);
PG_FUNCTION_INFO_V1(sqm_quantile_step);
PG_FUNCTION_INFO_V1(sqm_quantiles_step);
PG_FUNCTION_INFO_V1(sqm_group_combine);
PG_FUNCTION_INFO_V1(sqm_group_serialize);
PG_FUNCTION_INFO_V1(sqm_group_deserialize);
PG_FUNCTION_INFO_V1(sqm_agg_final);
PG_FUNCTION_INFO_V1(sqm_quantile_final);
PG_FUNCTION_INFO_V1(sqm_quantiles_final);

#define FEW_VALUES 12

/*
 * The state of all three. It starts as a short block with only its first few values, and moves to
 * a full one if more come. The smaller a group is, the fewer rows hash aggregation has to spill.
 */
typedef struct Group
{
	ArrayType *phis; /* of sqm_quantiles */
	double	   phi;	 /* of sqm_quantile */
	int		   few_count;
	bool	   has_sketch;
	union
	{
		struct
		{
			double epsilon; /* in a full block, the sketch's own */
			double few[FEW_VALUES];
		};
		Sketch sketch;
	};
} Group;

#define SHORT_GROUP_SIZE (offsetof(Group, few) + FEW_VALUES * sizeof(double))

StaticAssertDecl(SHORT_GROUP_SIZE <= 128 && sizeof(Group) <= 256,
				 "palloc would round a group up to twice its size");
StaticAssertDecl(offsetof(Group, epsilon) == offsetof(Group, sketch.epsilon),
				 "a group reads its epsilon in one place, whatever its size");

/* A group on its way from a parallel worker: this, the array of phis, then the stored sketch. */
typedef struct SerialGroup
{
	int32  varlena_header;
	uint32 phis_size;
	double phi;
} SerialGroup;

static MemoryContext
aggregate_context(FunctionCallInfo fcinfo)
{
	MemoryContext context;

	if (!AggCheckCallContext(fcinfo, &context))
		elog(ERROR, "aggregate support function called outside an aggregate");
	return context;
}

static Group *
create_group(MemoryContext context, double epsilon, double phi, const void *phis, size_t phis_size)
{
	Group *group = MemoryContextAlloc(context, SHORT_GROUP_SIZE);

	sketch_check_epsilon(epsilon);
	group->phis = NULL;
	group->phi = phi;
	group->epsilon = epsilon;
	group->few_count = 0;
	group->has_sketch = false;
	if (phis_size > 0)
		group->phis = memcpy(MemoryContextAlloc(context, phis_size), phis, phis_size);
	return group;
}

/* The group, moved to a full block if it was in a short one. */
static Group *
with_sketch(Group *group)
{
	Group *full;

	if (group->has_sketch)
		return group;
	full = MemoryContextAlloc(GetMemoryChunkContext(group), sizeof(Group));
	memcpy(full, group, offsetof(Group, sketch));
	full->has_sketch = true;
	sketch_init(&full->sketch, full, group->epsilon);
	sketch_add_many(&full->sketch, group->few, group->few_count);
	pfree(group);
	return full;
}

/* A sketch to read the group by, which leaves the group where it is. */
static Sketch *
group_sketch(Group *group)
{
	Sketch *sketch;

	if (group->has_sketch)
		return &group->sketch;
	sketch = sketch_create(group->epsilon);
	sketch_add_many(sketch, group->few, group->few_count);
	return sketch;
}

static inline bool
try_add(Group *group, double value)
{
	if (likely(group->has_sketch))
		return sketch_try_add(&group->sketch, value);
	if (group->few_count == FEW_VALUES)
		return false;
	group->few[group->few_count++] = value;
	return true;
}

static void
require_same(const char *name, double first, double other)
{
	if (first != other)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be the same for all rows of a group, not %.15g and %.15g", name,
					   first, other));
}

static void
require_same_phis(ArrayType *first, ArrayType *other)
{
	int			  count;
	int			  other_count;
	const double *phis;
	const double *other_phis;

	if (VARSIZE(first) == VARSIZE(other) && memcmp(first, other, VARSIZE(first)) == 0)
		return;
	phis = float8_elements(first, "phis", &count);
	other_phis = float8_elements(other, "phis", &other_count);
	require_same("the length of phis", count, other_count);
	for (int i = 0; i < count; i++)
		require_same("phis", phis[i], other_phis[i]);
}

/* The row's group, made if this is its first row, once the row is seen to agree with it. */
static Group *
group_for_row(FunctionCallInfo fcinfo, int epsilon_position, double phi, ArrayType *phis)
{
	double epsilon = SKETCH_DEFAULT_EPSILON;
	Group *group;

	if (PG_NARGS() > epsilon_position)
		epsilon = DatumGetFloat8(required_argument(fcinfo, epsilon_position, "epsilon"));
	if (PG_ARGISNULL(0))
	{
		int count;

		sketch_check_phi(phi);
		if (phis != NULL)
			checked_phis(phis, &count);
		return create_group(aggregate_context(fcinfo), epsilon, phi, phis,
							phis ? VARSIZE(phis) : 0);
	}
	group = (Group *) PG_GETARG_POINTER(0);
	require_same("epsilon", group->epsilon, epsilon);
	require_same("phi", group->phi, phi);
	if (phis != NULL)
		require_same_phis(group->phis, phis);
	return group;
}

static Datum
add_row(FunctionCallInfo fcinfo, Group *group)
{
	if (!PG_ARGISNULL(1) && !try_add(group, PG_GETARG_FLOAT8(1)))
	{
		group = with_sketch(group);
		sketch_add(&group->sketch, PG_GETARG_FLOAT8(1));
	}
	PG_RETURN_POINTER(group);
}

/* Comparing bits is quicker, and the careful paths see to equal numbers whose bits differ. */
static inline bool
argument_is(FunctionCallInfo fcinfo, int position, double expected)
{
	return !PG_ARGISNULL(position) && bits_of(PG_GETARG_FLOAT8(position)) == bits_of(expected);
}

/*
 * Whether the row has a value and a group, and the group's epsilon. Nearly all do, and those are
 * added with no further call, not even a stack frame: the careful paths are kept out of line.
 */
static inline bool
is_ordinary_row(FunctionCallInfo fcinfo, const Group *group, int epsilon_position)
{
	return !PG_ARGISNULL(0) && !PG_ARGISNULL(1) &&
		   (PG_NARGS() <= epsilon_position ||
			argument_is(fcinfo, epsilon_position, group->epsilon));
}

static pg_noinline Datum
careful_agg_step(FunctionCallInfo fcinfo)
{
	Group *group = group_for_row(fcinfo, 2, 0, NULL);

	if (PG_NARGS() < 4)
		return add_row(fcinfo, group);
	if (!PG_ARGISNULL(1) && !PG_ARGISNULL(3))
	{
		group = with_sketch(group);
		sketch_add_weighted(&group->sketch, PG_GETARG_FLOAT8(1), PG_GETARG_INT64(3));
	}
	PG_RETURN_POINTER(group);
}

/* (state, value [, epsilon [, weight]]) */
Datum
sqm_agg_step(PG_FUNCTION_ARGS)
{
	Group *group = (Group *) PG_GETARG_POINTER(0);

	if (PG_NARGS() < 4 && is_ordinary_row(fcinfo, group, 2) && try_add(group, PG_GETARG_FLOAT8(1)))
		PG_RETURN_POINTER(group);
	return careful_agg_step(fcinfo);
}

static pg_noinline Datum
careful_quantile_step(FunctionCallInfo fcinfo)
{
	double phi = DatumGetFloat8(required_argument(fcinfo, 2, "phi"));

	return add_row(fcinfo, group_for_row(fcinfo, 3, phi, NULL));
}

/* (state, value, phi [, epsilon]) */
Datum
sqm_quantile_step(PG_FUNCTION_ARGS)
{
	Group *group = (Group *) PG_GETARG_POINTER(0);

	if (is_ordinary_row(fcinfo, group, 3) && argument_is(fcinfo, 2, group->phi) &&
		try_add(group, PG_GETARG_FLOAT8(1)))
		PG_RETURN_POINTER(group);
	return careful_quantile_step(fcinfo);
}

/* (state, value, phis [, epsilon]) */
Datum
sqm_quantiles_step(PG_FUNCTION_ARGS)
{
	Group	  *group = (Group *) PG_GETARG_POINTER(0);
	ArrayType *phis = (ArrayType *) PG_GETARG_POINTER(2);

	if (is_ordinary_row(fcinfo, group, 3) && !PG_ARGISNULL(2) && !VARATT_IS_EXTENDED(phis) &&
		VARSIZE(phis) == VARSIZE(group->phis) && memcmp(phis, group->phis, VARSIZE(phis)) == 0 &&
		try_add(group, PG_GETARG_FLOAT8(1)))
		PG_RETURN_POINTER(group);
	phis = DatumGetArrayTypeP(required_argument(fcinfo, 2, "phis"));
	return add_row(fcinfo, group_for_row(fcinfo, 3, 0, phis));
}

Datum
sqm_group_combine(PG_FUNCTION_ARGS)
{
	Group *group = PG_ARGISNULL(0) ? NULL : (Group *) PG_GETARG_POINTER(0);
	Group *other = PG_ARGISNULL(1) ? NULL : (Group *) PG_GETARG_POINTER(1);

	if (other != NULL)
	{
		if (group == NULL)
			group = create_group(aggregate_context(fcinfo), other->epsilon, other->phi, other->phis,
								 other->phis ? VARSIZE(other->phis) : 0);
		require_same("epsilon", group->epsilon, other->epsilon);
		require_same("phi", group->phi, other->phi);
		if (group->phis != NULL)
			require_same_phis(group->phis, other->phis);
		group = with_sketch(group);
		sketch_merge(&group->sketch, group_sketch(other));
	}
	if (group == NULL)
		PG_RETURN_NULL();
	PG_RETURN_POINTER(group);
}

Datum
sqm_group_serialize(PG_FUNCTION_ARGS)
{
	Group		*group = (Group *) PG_GETARG_POINTER(0);
	Sketch		*sketch = group_sketch(group);
	size_t		 phis_size = group->phis ? VARSIZE(group->phis) : 0;
	size_t		 offset = sizeof(SerialGroup) + phis_size;
	SerialGroup *serial = palloc(offset + sketch_encoded_limit(sketch));

	serial->phis_size = phis_size;
	serial->phi = group->phi;
	if (phis_size > 0)
		memcpy(serial + 1, group->phis, phis_size);
	SET_VARSIZE(serial, offset + sketch_encode(sketch, (uint8 *) serial + offset));
	PG_RETURN_POINTER(serial);
}

Datum
sqm_group_deserialize(PG_FUNCTION_ARGS)
{
	/* A copy is aligned. */
	SerialGroup *serial = (SerialGroup *) PG_GETARG_BYTEA_P_COPY(0);
	size_t		 offset = sizeof(SerialGroup) + serial->phis_size;
	Sketch		*sketch = sketch_decode((uint8 *) serial + offset, VARSIZE(serial) - offset);
	Group		*group = create_group(CurrentMemoryContext, sketch_epsilon(sketch), serial->phi,
									  serial + 1, serial->phis_size);

	group = with_sketch(group);
	sketch_merge(&group->sketch, sketch);
	PG_RETURN_POINTER(group);
}

Datum
sqm_agg_final(PG_FUNCTION_ARGS)
{
	Sketch *sketch = group_sketch((Group *) PG_GETARG_POINTER(0));

	if (sketch_count(sketch) == 0)
		PG_RETURN_NULL();
	return sketch_to_datum(sketch);
}

Datum
sqm_quantile_final(PG_FUNCTION_ARGS)
{
	Group *group = (Group *) PG_GETARG_POINTER(0);

	return quantile_or_null(fcinfo, group_sketch(group), group->phi);
}

Datum
sqm_quantiles_final(PG_FUNCTION_ARGS)
{
	Group *group = (Group *) PG_GETARG_POINTER(0);

	return quantiles_or_null(fcinfo, group_sketch(group), group->phis);
}

/* It answers no request. The planner asks it for a step's cost, and so loads this library. */
Datum
sqm_aggregate_support(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(NULL);
}
