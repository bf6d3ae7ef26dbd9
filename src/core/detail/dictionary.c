/* Interning labels, in a hash table with linear probing. */
#include "core/detail/dictionary.h"
#include "core/sketch/summary.h"

#define LEAST_SLOTS 16

static uint64_t
label_hash(Label label)
{
	uint64_t hash = label.length;
	uint64_t word;
	size_t	 done = 0;

	for (; label.length - done >= sizeof(word); done += sizeof(word))
	{
		memcpy(&word, label.text + done, sizeof(word));
		hash = random_mix(hash ^ word);
	}
	for (word = 0; done < label.length; done++)
		word = word << 8 | (uint8_t) label.text[done];
	return random_mix(hash ^ word << 8);
}

/* The slot that holds the label's code, or else the empty one where that belongs. */
static uint32_t *
find_slot(const Dictionary *dictionary, Label label)
{
	for (uint64_t position = label_hash(label);; position++)
	{
		uint32_t *slot = &dictionary->slots[position & (dictionary->slot_count - 1)];

		if (*slot == 0 || label_compare(dictionary->labels[*slot - 1], label) == 0)
			return slot;
	}
}

/* The old table serves until the new one is whole, since a cancel may come between. */
static void
grow(Dictionary *dictionary)
{
	Dictionary grown = *dictionary;

	grown.slot_count = dictionary->slot_count ? 2 * dictionary->slot_count : LEAST_SLOTS;
	grown.labels = host_alloc_beside(grown.owner, grown.slot_count / 2 * sizeof(Label));
	grown.slots = host_alloc_beside(grown.owner, grown.slot_count * sizeof(uint32_t));
	memset(grown.slots, 0, grown.slot_count * sizeof(uint32_t));
	for (uint32_t i = 0; i < dictionary->count; i++)
	{
		check_cancel_at(i);
		grown.labels[i] = dictionary->labels[i];
		*find_slot(&grown, grown.labels[i]) = i + 1;
	}
	host_free(dictionary->labels);
	host_free(dictionary->slots);
	*dictionary = grown;
}

static uint32_t
add_label(Dictionary *dictionary, Label label)
{
	char *text;

	if (label.length > LABEL_MAX_BYTES)
		host_fail(FAIL_LIMIT, "a label has %zu bytes, but may have at most %d", label.length,
				  LABEL_MAX_BYTES);
	if (dictionary->count == INT32_MAX)
		host_fail(FAIL_LIMIT, "a dimension may have at most %d labels at once", INT32_MAX);
	if (dictionary->count == dictionary->slot_count / 2)
		grow(dictionary);
	text = host_alloc_beside(dictionary->owner, label.length);
	dictionary->labels[dictionary->count] =
		(Label){memcpy(text, label.text, label.length), label.length};
	dictionary->text_bytes += label.length;
	*find_slot(dictionary, label) = dictionary->count + 1;
	return ++dictionary->count;
}

uint32_t
dictionary_find(const Dictionary *dictionary, Label label)
{
	return label.text != NULL && dictionary->count > 0 ? *find_slot(dictionary, label) : 0;
}

uint32_t
dictionary_code(Dictionary *dictionary, Label label)
{
	uint32_t code = dictionary_find(dictionary, label);

	return code != 0 || label.text == NULL ? code : add_label(dictionary, label);
}

void
dictionary_reset(Dictionary *dictionary)
{
	for (uint32_t i = 0; i < dictionary->count; i++)
		host_free((void *) dictionary->labels[i].text);
	host_free(dictionary->labels);
	host_free(dictionary->slots);
	*dictionary = (Dictionary){.owner = dictionary->owner};
}

size_t
dictionary_memory(const Dictionary *dictionary)
{
	return dictionary->slot_count * (sizeof(uint32_t) + sizeof(Label) / 2) + dictionary->text_bytes;
}
