/* A lenient SQL tokeniser. A quote or comment that is left open runs to the end of the text. */
#include "core/edge/allocation/tokens.h"

#include <string.h>

#include "core/random.h"

#define LITERAL ((Token) 0)

/* Not <ctype.h>, whose answers depend on the locale. */
static bool
is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static char
lower_case(char c)
{
	return (char) (c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static bool
is_word_character(char c)
{
	return (lower_case(c) >= 'a' && lower_case(c) <= 'z') || is_digit(c) || c == '_' ||
		   (unsigned char) c >= 0x80;
}

static const char *
skip_word(const char *next)
{
	while (is_word_character(*next))
		next++;
	return next;
}

static Token
hash_text(const char *start, const char *end)
{
	Token hash = 1;

	for (; start < end; start++)
		hash = random_mix(hash ^ (unsigned char) lower_case(*start));
	return hash;
}

static Token
hash_word(const char *word)
{
	return hash_text(word, word + strlen(word));
}

/* Block comments nest. */
static const char *
skip_block_comment(const char *next)
{
	int depth = 0;

	do
	{
		int change = strncmp(next, "/*", 2) == 0 ? 1 : strncmp(next, "*/", 2) == 0 ? -1 : 0;

		depth += change;
		next += change != 0 ? 2 : 1;
	} while (depth > 0 && *next != '\0');
	return next;
}

static const char *
skip_blanks(const char *next)
{
	for (;;)
	{
		next += strspn(next, " \t\n\r\f\v;");
		if (strncmp(next, "--", 2) == 0)
			next += strcspn(next, "\n\r");
		else if (strncmp(next, "/*", 2) == 0)
			next = skip_block_comment(next);
		else
			return next;
	}
}

/* From an opening quote to just past the one that closes it. */
static const char *
skip_quoted(const char *next, bool backslash_escapes)
{
	char quote = *next++;

	for (; *next != '\0'; next++)
	{
		if ((*next == quote && next[1] == quote) ||
			(backslash_escapes && *next == '\\' && next[1] != '\0'))
			next++;
		else if (*next == quote)
			return next + 1;
	}
	return next;
}

/* A parameter such as $1, or a string such as $tag$...$tag$. Returns NULL for neither. */
static const char *
skip_dollar(const char *start)
{
	const char *next = skip_word(start + 1);
	size_t		tag_length = next + 1 - start;

	if (is_digit(start[1]))
		return next;
	if (*next != '$')
		return NULL;
	for (next++; *next != '\0'; next++)
		if (*next == '$' && strncmp(next, start, tag_length) == 0)
			return next + tag_length;
	return next;
}

static const char *
skip_number(const char *next)
{
	while (is_word_character(*next) || *next == '.' ||
		   ((*next == '-' || *next == '+') && lower_case(next[-1]) == 'e'))
		next++;
	return next;
}

/* The end of the literal that starts here, or NULL if none does. */
static const char *
skip_literal(const char *start, bool follows_operand)
{
	const char *digits = start + (!follows_operand && (*start == '-' || *start == '+'));

	if (is_digit(digits[0]) || (digits[0] == '.' && is_digit(digits[1])))
		return skip_number(digits);
	if (*start == '\'')
		return skip_quoted(start, false);
	if (strchr("bBeEnNxX", *start) != NULL && start[1] == '\'')
		return skip_quoted(start + 1, lower_case(*start) == 'e');
	return *start == '$' ? skip_dollar(start) : NULL;
}

/* Read the token at "start", and return its end. */
static const char *
read_token(const char *start, bool follows_operand, Token *token)
{
	const char *end = skip_literal(start, follows_operand);

	*token = LITERAL;
	if (end != NULL)
		return end;
	if (*start == '"')
		end = skip_quoted(start, false);
	else if (is_word_character(*start))
		for (end = skip_word(start); *end == '$';)
			end = skip_word(end + 1);
	else if (strchr("<>=!:|&", *start) != NULL)
		end = start + strspn(start, "<>=!:|&");
	else
		end = start + 1;
	*token = hash_text(start, end);
	return end;
}

int
tokens_read(const char *text, Token *tokens)
{
	Token comma = hash_word(",");
	Token true_word = hash_word("true");
	Token false_word = hash_word("false");
	int	  count = 0;

	for (const char *next = skip_blanks(text); *next != '\0'; next = skip_blanks(next))
	{
		/* The minus of "a-1" subtracts, and that of "a = -1" belongs to the number. */
		bool  follows_operand = next > text && (is_word_character(next[-1]) || next[-1] == ')');
		Token token;

		next = read_token(next, follows_operand, &token);
		if (token == true_word || token == false_word)
			token = LITERAL;
		if (token == LITERAL && count >= 2 && tokens[count - 1] == comma &&
			tokens[count - 2] == LITERAL)
			count--;
		else
			tokens[count++] = token;
	}
	return count;
}
