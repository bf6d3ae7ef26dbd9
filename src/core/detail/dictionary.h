/* The labels of one dimension, numbered from 1 as they first appear. Code 0 is no label. */
#ifndef SQM_CORE_DETAIL_DICTIONARY_H
#define SQM_CORE_DETAIL_DICTIONARY_H

#include "core/storage/pack.h"

typedef struct Dictionary
{
	const void *owner;	/* the block beside which it allocates */
	uint32_t	count;	/* the highest code */
	Label	   *labels; /* by code - 1; their text stays in place until a reset */
	uint32_t   *slots;	/* a hash table of codes, at most half full */
	size_t		slot_count;
	size_t		text_bytes;
} Dictionary;

/* Start from zeroes and an owner. A new label is copied, and may have up to LABEL_MAX_BYTES. */
extern uint32_t dictionary_code(Dictionary *dictionary, Label label);

/* 0 if it does not have the label. */
extern uint32_t dictionary_find(const Dictionary *dictionary, Label label);

static inline Label
dictionary_label(const Dictionary *dictionary, uint32_t code)
{
	return code == 0 ? NO_LABEL : dictionary->labels[code - 1];
}

/* Forget the labels, and free all memory. */
extern void	  dictionary_reset(Dictionary *dictionary);
extern size_t dictionary_memory(const Dictionary *dictionary);

#endif
