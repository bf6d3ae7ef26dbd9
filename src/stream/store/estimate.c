/*
 * Detail is measured by encoding the sample. Summaries are worked out by the rule that builds them
 * (maintain/tiers.c), as if every block had the sample's share of readings in each square.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "stream/store/descent.h"
#include "stream/store/estimate.h"
#include "stream/store/pieces.h"

/* What sqm_streams counts for a row's other columns, header and index entry. */
#define BLOCK_ROW_BYTES 120
#define DETAIL_ROW_BYTES 150

/* An entry's own, without its label. */
#define ENTRY_BYTES 4

/* Sketches are tried with 1, 2, 4 ... readings. Past the last they hardly grow. */
#define SKETCH_SIZES 15

double
sample_windows(const ReadingSample *sample, int64 width)
{
	const int64 *times = sample->readings->times;
	double		 seen = 1;

	for (size_t i = 1; i < sample->readings->count; i++)
		seen += window_number(times[i], width) != window_number(times[i - 1], width);
	return Max(seen, Min(sample->duration / (double) width, sample->total));
}

static void
count_chunk(void *bytes, CellId first_cell, CellId last_cell, size_t count, const uint8 *chunk,
			size_t length)
{
	*(double *) bytes += (double) length + DETAIL_ROW_BYTES;
}

/* The sample is thinner than the table, so it is folded into windows as full as the real ones. */
double
estimate_detail_bytes(const Stream *stream, const ReadingSample *sample)
{
	const Readings *all = sample->readings;
	size_t			per_window =
		(size_t) Max(1, rint(sample->total / sample_windows(sample, stream->unit_window)));
	Readings *window = detail_create(stream, all->srid);
	double	  bytes = 0;

	for (size_t first = 0; first < all->count; first += per_window)
	{
		int64 start = window_number(all->times[first], stream->unit_window) * stream->unit_window;

		readings_append_range(window, all, first, Min(per_window, all->count - first));
		for (size_t i = 0; i < window->count; i++)
			window->times[i] = start + (window->times[i] - start) % stream->unit_window;
		readings_sort_by_cell(window);
		chunks_write(window, stream->cell_size, all->srid == 0, count_chunk, &bytes);
		readings_reset(window);
	}
	readings_free(window);
	return bytes * sample->total / (double) all->count;
}

/* The bytes of all measures' sketches, by the logarithm of their readings. */
static void
measure_sketches(const Stream *stream, const Readings *readings, double *sizes)
{
	PackWriter pack = {0};

	for (int size = 0; size < SKETCH_SIZES; size++)
	{
		size_t count = Min((size_t) 1 << size, readings->count);

		sizes[size] = 0;
		for (int m = 0; m < readings->measure_count; m++)
		{
			Sketch *sketch = sketch_create(stream->epsilon);

			for (size_t i = 0; i < count; i++)
				sketch_add(sketch, readings->measures[m][i * readings->count / count]);
			pack.length = 0;
			pack_append_sketch(&pack, CELL_LAYER, 0, NO_LABEL, sketch);
			sizes[size] += (double) pack.length;
			sketch_free(sketch);
		}
	}
	host_free(pack.bytes);
}

static double
sketch_bytes(const double *sizes, double readings)
{
	int below = (int) log2(Max(readings, 1));

	if (below >= SKETCH_SIZES - 1)
		return sizes[SKETCH_SIZES - 1];
	return sizes[below] + (sizes[below + 1] - sizes[below]) * (readings / (1 << below) - 1);
}

/* The sample's readings under each key of a layer. */
static SketchMap *
count_keys(const Stream *stream, const Readings *readings, Layer layer)
{
	SketchMap *keys = map_create(stream->epsilon);
	TagBuffer  tags = {0};
	Label	   labels[MAX_DIMENSIONS];

	for (size_t i = 0; i < readings->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		for (int d = 0; d < readings->dimension_count; d++)
			labels[d] = dictionary_label(&readings->dictionaries[d], readings->codes[d][i]);
		map_entry(keys, &(MapKey){.cell = square_above(readings->cells[i], layer_level(layer)),
								  .label = tags_encode(stream->arity, 0, labels,
													   layer_has_labels(layer) ? ALL_DIMENSIONS : 0,
													   &tags)})
			->count++;
	}
	return keys;
}

typedef struct BlockSize
{
	double entries;
	double bytes;
} BlockSize;

/* Each reading of the sample stands for "weight" of the block's, which arrive at random. */
static BlockSize
block_size(const Stream *stream, const SketchMap *keys, double weight, const double *sizes)
{
	MapEntry **entries = map_sorted(keys);
	BlockSize  size = {0};

	for (size_t i = 0; i < map_size(keys); i++)
	{
		double mean = (double) entries[i]->count * weight;
		double chance = -expm1(-mean);

		size.entries += chance * stream->arity.measures;
		size.bytes += chance * (sketch_bytes(sizes, mean / chance) +
								(double) entries[i]->key.label.length * stream->arity.measures);
	}
	host_free(entries);
	return size;
}

double
estimate_summary_bytes(const Stream *stream, const ReadingSample *sample)
{
	Layer  layers[MAX_SUMMARY_LAYERS];
	int	   layer_count = summary_layers(stream, layers);
	double sizes[SKETCH_SIZES];
	double costs[2][MAX_TIERS]; /* of reading it all at each tier, without labels and with */
	double bytes = 0;

	measure_sketches(stream, sample->readings, sizes);
	for (int tier = 0; tier < stream->tiers.count; tier++)
		costs[0][tier] = costs[1][tier] = READING_COST * sample->total * stream->arity.measures;
	for (int i = 0; i < layer_count; i++)
	{
		SketchMap *keys = count_keys(stream, sample->readings, layers[i]);
		double	  *cost = costs[layer_has_labels(layers[i])];

		/* Each cell has a row for its places. */
		if (layer_level(layers[i]) == 0 && (i > 0 || stream->arity.dimensions == 0))
			bytes += (double) map_size(keys) * BLOCK_ROW_BYTES;
		for (int tier = 1; tier < stream->tiers.count; tier++)
		{
			double blocks =
				sample_windows(sample, stream->unit_window * stream->tiers.widths[tier]);
			BlockSize size = block_size(
				stream, keys, sample->total / blocks / (double) sample->readings->count, sizes);
			double own = ROW_COST + size.bytes + (ENTRY_COST - ENTRY_BYTES) * size.entries;
			bool   is_large;

			cost[tier] = Min(cost[tier], cost[tier - 1]);
			is_large = cost[tier] / blocks >= LEAST_PARTS_COST;
			if (own * blocks <= WORTHWHILE_SHARE * cost[tier] && (is_large || i == 0))
			{
				cost[tier] = own * blocks;
				bytes += blocks * (size.bytes + BLOCK_ROW_BYTES * ceil(size.bytes / ROW_BYTES));
			}
			else if (is_large)
				bytes += blocks * BLOCK_ROW_BYTES;
			costs[0][tier] = Min(costs[0][tier], cost[tier]);
		}
	}
	return bytes;
}
