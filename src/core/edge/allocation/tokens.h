/* SQL text as a sequence of tokens. The text is never parsed, and any text is accepted. */
#ifndef SQM_CORE_ALLOCATION_TOKENS_H
#define SQM_CORE_ALLOCATION_TOKENS_H

#include "core/host.h"

/* A hash of the token's text. */
typedef uint64_t Token;

/*
 * Words are folded to lower case. Comments and semicolons are dropped. Every literal or
 * parameter, and every list of them, is the same one token. "tokens" needs room for one
 * token a byte. Returns how many there are.
 */
extern int tokens_read(const char *text, Token *tokens);

#endif
