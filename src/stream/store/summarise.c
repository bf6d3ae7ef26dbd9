/* From readings, and from narrower sketches, to the sketches of a layer. */
#include "postgres.h"

#include "stream/store/summarise.h"

typedef struct RunLabels
{
	int	   count; /* of the dimensions that were unpacked */
	uint32 codes[MAX_DIMENSIONS][CHUNK_MAX_READINGS];
} RunLabels;

static void
unpack_labels(RunLabels *labels, const CellRun *run, bool are_wanted)
{
	labels->count = are_wanted ? run->chunk->dimension_count : 0;
	for (int d = 0; d < labels->count; d++)
		chunk_codes(run->chunk, d, run->first, run->count, labels->codes[d]);
}

static inline bool
has_labels_of_previous(const RunLabels *labels, size_t i)
{
	for (int d = 0; d < labels->count; d++)
		if (labels->codes[d][i] != labels->codes[d][i - 1])
			return false;
	return true;
}

static Label
tags_of(const Stream *stream, const CellRun *run, const RunLabels *labels, int measure, size_t i,
		TagBuffer *buffer)
{
	Label own[MAX_DIMENSIONS];

	for (int d = 0; d < labels->count; d++)
		own[d] = chunk_label(run->chunk, d, labels->codes[d][i]);
	return tags_encode(stream->arity, measure, own, (1U << labels->count) - 1, buffer);
}

void
summarise_run(Summariser *summariser, const CellRun *run)
{
	const Stream *stream = summariser->stream;
	MapKey key = {.window = summariser->makes_leaves ? stream_leaf(stream, run->window).first : 0,
				  .layer = summariser->layer,
				  .cell = square_above(run->cell, layer_level(summariser->layer))};
	RunLabels labels;
	uint8	  places[CHUNK_MAX_READINGS];
	double	  values[CHUNK_MAX_READINGS];
	bool	  nulls[CHUNK_MAX_READINGS];
	bool	  has_places =
		summariser->layer == CELL_LAYER && places_of_run(summariser->places, run, places);

	unpack_labels(&labels, run, layer_has_labels(summariser->layer));
	for (int m = 0; m < stream->arity.measures; m++)
	{
		bool has_nulls = chunk_measure(run->chunk, m, run->first, run->count, values, nulls) > 0;

		for (size_t first = 0, end; first < run->count; first = end)
		{
			MapEntry *entry;

			for (end = first + 1; end < run->count && has_labels_of_previous(&labels, end) &&
								  !(has_places && places[end] != places[first]) &&
								  !(has_nulls && nulls[end] != nulls[first]);)
				end++;
			key.counts_nulls = has_nulls && nulls[first];
			if (key.counts_nulls && summariser->makes_leaves)
				continue;
			key.label = tags_of(stream, run, &labels, m, first, &summariser->tags);
			key.place = has_places ? places[first] : 0;
			entry = map_sketched_entry(summariser->into, &key);
			sketch_add_many(entry->sketch, values + first, end - first);
			for (size_t i = first; summariser->makes_leaves && i < end; i++)
				checksum_add(&entry->checksum, checksum_of_value(values[i]));
		}
	}
}

void
summarise_entry(Summariser *summariser, const PackEntry *entry)
{
	Layer  layer = summariser->layer;
	MapKey key = {.layer = layer,
				  .cell = square_above(entry->cell, layer_level(layer) - layer_level(entry->layer)),
				  .label = entry->label,
				  .place = layer == CELL_LAYER ? entry->place : 0,
				  .counts_nulls = entry->counts_nulls};

	if (!layer_has_labels(layer))
	{
		Tags tags;

		tags_decode(summariser->stream->arity, entry->label, &tags);
		key.label =
			tags_encode(summariser->stream->arity, tags.measure, tags.labels, 0, &summariser->tags);
	}
	sketch_merge_encoded(map_sketch(summariser->into, &key), entry->sketch, entry->sketch_length);
}

void
run_visit_values(const Stream *stream, const CellRun *run, ValueVisitor visit, void *context)
{
	TagBuffer buffer = {0};
	RunLabels labels;
	double	  values[CHUNK_MAX_READINGS];
	bool	  nulls[CHUNK_MAX_READINGS];
	Label	  tags = NO_LABEL;

	unpack_labels(&labels, run, true);
	for (int m = 0; m < stream->arity.measures; m++)
	{
		bool has_nulls = chunk_measure(run->chunk, m, run->first, run->count, values, nulls) > 0;

		for (size_t i = 0; i < run->count; i++)
		{
			if (i == 0 || !has_labels_of_previous(&labels, i))
				tags = tags_of(stream, run, &labels, m, i, &buffer);
			if (!(has_nulls && nulls[i]))
				visit(context, run->window, run->cell, tags, values[i]);
		}
	}
	host_free(buffer.bytes);
}

void
reading_visit_values(const Stream *stream, const Reading *reading, ValueVisitor visit,
					 void *context)
{
	TagBuffer buffer = {0};

	for (int m = 0; m < stream->arity.measures; m++)
		if (reading_has(reading, m))
			visit(context, reading->window, reading->cell,
				  tags_encode(stream->arity, m, reading->labels, ALL_DIMENSIONS, &buffer),
				  reading->values[m]);
	host_free(buffer.bytes);
}
