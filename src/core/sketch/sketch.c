/* Creating sketches, and buffering what they are given until there is a batch of it. */
#include "core/sketch/certificate.h"

#define FIRST_VALUE_CAPACITY 32

void
sketch_check_epsilon(double epsilon)
{
	if (!(epsilon >= SKETCH_MIN_EPSILON && epsilon <= SKETCH_MAX_EPSILON))
		host_fail(FAIL_PARAMETER, "epsilon must be between 0.00001 and 0.5, not %.15g", epsilon);
}

static void
sketch_init(Sketch *sketch, double epsilon)
{
	sketch_check_epsilon(epsilon);
	memset(sketch, 0, offsetof(Sketch, inline_values));
	sketch->values = sketch->inline_values;
	sketch->value_capacity = SKETCH_INLINE_VALUES;
	sketch->epsilon = epsilon;
}

Sketch *
sketch_create(double epsilon)
{
	Sketch *sketch = host_alloc(sizeof(Sketch));

	sketch_init(sketch, epsilon);
	return sketch;
}

Sketch *
sketch_copy(Sketch *sketch)
{
	Sketch *copy = sketch_create(sketch->epsilon);

	sketch_merge(copy, sketch);
	return copy;
}

void
sketch_free(Sketch *sketch)
{
	if (sketch->doubtful != NULL)
		sketch_free(sketch->doubtful);
	if (sketch->values != sketch->inline_values)
		host_free(sketch->values);
	host_free(sketch->entries);
	host_free(sketch->steps);
	host_free(sketch);
}

void
sketch_flush(Sketch *sketch)
{
	if (sketch->step_count > 0)
		summary_absorb_steps(sketch, true);
	if (sketch->value_count > 0)
		summary_absorb_values(sketch, true);
	if (sketch->doubtful != NULL)
		sketch_flush(sketch->doubtful);
}

static int64_t
add_counts(int64_t count, int64_t more)
{
	if (more > INT64_MAX - count)
		host_fail(FAIL_OUT_OF_RANGE,
				  "a sketch counts at most 9223372036854775807 readings, not %lld plus %lld",
				  (long long) count, (long long) more);
	return count + more;
}

/* The buffer of values is full: enlarge it or, if it holds a batch, empty it. */
static void
make_room_for_values(Sketch *sketch)
{
	bool	 is_inline = sketch->values == sketch->inline_values;
	uint32_t capacity = is_inline ? FIRST_VALUE_CAPACITY : sketch->value_capacity * 2;

	if (sketch->value_count >=
		value_batch_length(sure_count(sketch) - sketch->value_count, sketch->entry_count))
	{
		summary_absorb_values(sketch, false);
		return;
	}
	if (is_inline)
		sketch->values = memcpy(host_alloc_beside(sketch, capacity * sizeof(double)),
								sketch->inline_values, sizeof(sketch->inline_values));
	else
		sketch->values = host_realloc(sketch->values, capacity * sizeof(double));
	sketch->value_capacity = capacity;
}

void
sketch_add_batch(Sketch *sketch, const double *values, size_t count, bool trim)
{
	int64_t total = add_counts(sketch->count, (int64_t) count);

	summary_absorb_batch(sketch, values, count, trim);
	sketch->count = total;
}

void
sketch_add(Sketch *sketch, double value)
{
	if (!sketch_try_add(sketch, value))
		sketch_add_many(sketch, &value, 1);
}

void
sketch_add_many(Sketch *sketch, const double *values, size_t count)
{
	while (count > 0)
	{
		size_t taken;

		if (sketch->value_count == sketch->value_capacity)
			make_room_for_values(sketch);
		taken = sketch->value_capacity - sketch->value_count;
		if (taken > count)
			taken = count;
		sketch->count = add_counts(sketch->count, (int64_t) taken);
		memcpy(sketch->values + sketch->value_count, values, taken * sizeof(double));
		sketch->value_count += taken;
		values += taken;
		count -= taken;
	}
}

Step *
sketch_reserve_steps(Sketch *sketch, uint32_t count)
{
	uint32_t needed = sketch->step_count + count;

	if (needed > sketch->step_capacity)
	{
		size_t batch = batch_length(sketch->entry_count, MIN_STEP_BATCH);

		if (sketch->step_count > 0 && needed > batch)
		{
			summary_absorb_steps(sketch, false);
			needed = count;
		}
		if (needed > sketch->step_capacity)
		{
			size_t capacity = 2 * (size_t) sketch->step_capacity;

			capacity = capacity > batch ? batch : capacity;
			capacity = capacity < needed ? needed : capacity;
			sketch->steps = sketch->steps == NULL
								? host_alloc_beside(sketch, capacity * sizeof(Step))
								: host_realloc(sketch->steps, capacity * sizeof(Step));
			sketch->step_capacity = capacity;
		}
	}
	return sketch->steps == NULL ? NULL : sketch->steps + sketch->step_count;
}

void
sketch_check_weight(int64_t weight)
{
	if (weight < 0)
		host_fail(FAIL_PARAMETER, "weight must be zero or more, not %lld", (long long) weight);
}

void
sketch_add_weighted(Sketch *sketch, double value, int64_t weight)
{
	sketch_check_weight(weight);
	if (weight == 1)
		sketch_add(sketch, value);
	else if (weight > 1)
	{
		*sketch_reserve_steps(sketch, 1) = (Step){key_from_value(value), weight, weight};
		sketch->count = add_counts(sketch->count, weight);
		sketch->step_count++;
		sum_add(&sketch->sum, value, (double) weight);
	}
}

void
sketch_add_loss(Sketch *sketch, SketchLoss loss)
{
	if (loss.extra < 0 || loss.missing < 0 || !(loss.variance >= 0))
		host_fail(FAIL_PARAMETER,
				  "extra, missing and variance must be zero or more, not %lld, %lld and %g",
				  (long long) loss.extra, (long long) loss.missing, loss.variance);
	loss.extra = add_counts(sketch->loss.extra, loss.extra);
	loss.missing = add_counts(sketch->loss.missing, loss.missing);
	loss.variance += sketch->loss.variance;
	if (isinf(loss.variance))
		host_fail(FAIL_OUT_OF_RANGE, "the variance of a sketch must be finite");
	sketch->loss = loss;
}

/* Take the looser epsilon, and remember what the tighter side did not use of it. */
static void
merge_promises(Sketch *sketch, const Part *part)
{
	if (sure_count(sketch) == 0)
		sketch->epsilon = part->epsilon;
	else if (part->epsilon > sketch->epsilon)
	{
		sketch->withheld += (part->epsilon - sketch->epsilon) * (double) sure_count(sketch);
		sketch->epsilon = part->epsilon;
	}
	sketch->withheld += part->withheld + (sketch->epsilon - part->epsilon) * (double) part->count;
}

void
sketch_accept_part(Sketch *sketch, const Part *part)
{
	int64_t count = add_counts(sketch->count, part->count);

	if (part->loss.extra != 0 || part->loss.missing != 0 || part->loss.variance != 0)
		sketch_add_loss(sketch, part->loss);
	if (part->count == 0)
		return;
	merge_promises(sketch, part);
	sum_add_sum(&sketch->sum, part->sum);
	sketch->count = count;
	sketch->step_count += part->entry_count;
}

static Sketch *
doubtful_sketch(Sketch *sketch)
{
	if (sketch->doubtful == NULL)
	{
		Sketch *doubtful = host_alloc_beside(sketch, sizeof(Sketch));

		sketch_init(doubtful, sketch->epsilon);
		sketch->doubtful = doubtful;
	}
	return sketch->doubtful;
}

void
sketch_add_doubtful(Sketch *sketch, double value)
{
	int64_t count = add_counts(sketch->count, 1);
	int64_t extra = add_counts(sketch->loss.extra, 1);

	sketch_add(doubtful_sketch(sketch), value);
	sketch->count = count;
	sketch->loss.extra = extra;
}

Step *
sketch_reserve_doubtful_steps(Sketch *sketch, uint32_t count)
{
	return sketch_reserve_steps(doubtful_sketch(sketch), count);
}

void
sketch_accept_doubtful_part(Sketch *sketch, const Part *part)
{
	int64_t count = add_counts(sketch->count, part->count);
	Part	readings = *part;

	/* The part's own extra readings are among those that are now doubted. */
	sketch_add_loss(sketch, (SketchLoss){part->count, part->loss.missing, part->loss.variance});
	readings.loss = (SketchLoss){0};
	sketch_accept_part(sketch->doubtful, &readings);
	sketch->count = count;
}

/* Write the steps of a flushed sketch's own summary, and describe them. */
static Part
export_summary(const Sketch *sketch, Step *steps)
{
	for (size_t i = 0; i < sketch->entry_count; i++)
	{
		check_cancel_at(i);
		steps[i] = entry_step(sketch->entries, i);
	}
	return (Part){sure_count(sketch), sketch->entry_count, sketch->epsilon,
				  sketch->withheld,	  sketch->sum,		   sure_loss(sketch)};
}

static void
merge_summary(Sketch *into, const Sketch *from)
{
	Part part = export_summary(from, sketch_reserve_steps(into, from->entry_count));

	sketch_accept_part(into, &part);
}

static void
merge_summary_as_doubtful(Sketch *into, const Sketch *from)
{
	Part part = export_summary(from, sketch_reserve_doubtful_steps(into, from->entry_count));

	sketch_accept_doubtful_part(into, &part);
}

void
sketch_merge(Sketch *into, Sketch *from)
{
	sketch_flush(from);
	if (has_doubt(from))
		merge_summary_as_doubtful(into, from->doubtful);
	merge_summary(into, from);
}

void
sketch_merge_doubtful(Sketch *into, Sketch *from)
{
	sketch_flush(from);
	if (has_doubt(from))
		merge_summary_as_doubtful(into, from->doubtful);
	merge_summary_as_doubtful(into, from);
}

Sketch *
sketch_pooled(Sketch *sketch)
{
	Sketch *pooled = sketch_create(sketch->epsilon);

	sketch_flush(sketch);
	merge_summary(pooled, sketch);
	if (has_doubt(sketch))
		merge_summary(pooled, sketch->doubtful);
	pooled->loss = (SketchLoss){0};
	return pooled;
}

void
sketch_forget_doubt(Sketch *sketch)
{
	Sketch	  *doubtful = sketch->doubtful;
	int64_t	   sure = sure_count(sketch);
	SketchLoss loss = sure_loss(sketch);
	bool	   drops = false;
	Part	   part;

	if (!has_doubt(sketch))
		return;

	/*
	 * With no other loss the two ways tie, and keeping the readings keeps the count. A NaN is
	 * always kept, since the upper bound for missing readings stops at Infinity.
	 */
	if (doubtful->count <= INT64_MAX - loss.missing && !isnan(sketch_max(doubtful)))
	{
		loss.missing += doubtful->count;
		drops = error_of_loss(sure, loss) < error_of_loss(sketch->count, sketch->loss);
	}
	if (!drops)
	{
		sketch_flush(doubtful);
		part = export_summary(doubtful, sketch_reserve_steps(sketch, doubtful->entry_count));
	}
	sketch->doubtful = NULL;
	sketch->count = sure;
	if (drops)
		sketch->loss = loss;
	else
		sketch_accept_part(sketch, &part);
	sketch_free(doubtful);
}

void
sketch_compact(Sketch *sketch, double epsilon)
{
	sketch_check_epsilon(epsilon);
	if (epsilon < sketch_epsilon(sketch))
		host_fail(FAIL_PARAMETER, "epsilon must be at least the sketch's own %.15g, not %.15g",
				  sketch_epsilon(sketch), epsilon);
	sketch_flush(sketch);
	for (Sketch *each = sketch; each != NULL; each = each->doubtful)
	{
		each->epsilon = epsilon;
		each->withheld = 0;
		summary_compact(each);
	}
}

int64_t
sketch_count(const Sketch *sketch)
{
	return sketch->count;
}

int64_t
sketch_doubtful_count(const Sketch *sketch)
{
	return sketch->count - sure_count(sketch);
}

double
sketch_epsilon(const Sketch *sketch)
{
	if (!has_doubt(sketch))
		return sketch->epsilon;
	return fmax(sketch->doubtful->epsilon, sure_count(sketch) > 0 ? sketch->epsilon : 0);
}

double
sketch_mean_epsilon(const Sketch *sketch)
{
	double withheld = sketch->withheld;

	if (sketch->count == 0)
		return sketch->epsilon;
	if (has_doubt(sketch))
		withheld += (sketch->epsilon - sketch_mean_epsilon(sketch->doubtful)) *
					(double) sketch->doubtful->count;
	return sketch->epsilon - withheld / (double) sketch->count;
}

SketchLoss
sketch_loss(const Sketch *sketch)
{
	return sketch->loss;
}

size_t
sketch_entry_count(Sketch *sketch)
{
	sketch_flush(sketch);
	return (size_t) sketch->entry_count + (has_doubt(sketch) ? sketch->doubtful->entry_count : 0);
}

size_t
sketch_memory(const Sketch *sketch)
{
	size_t values = sketch->values == sketch->inline_values ? 0 : sketch->value_capacity;

	return sizeof(Sketch) + values * sizeof(double) + sketch->entry_capacity * sizeof(Entry) +
		   sketch->step_capacity * sizeof(Step) +
		   (sketch->doubtful != NULL ? sketch_memory(sketch->doubtful) : 0);
}
