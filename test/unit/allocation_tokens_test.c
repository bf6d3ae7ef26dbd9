/* The tokeniser behind query complexity. */
#include <stdio.h>
#include <string.h>

#include "core/edge/allocation/tokens.h"
#include "core/random.h"
#include "harness.h"

static bool
read_alike(const char *first, const char *second)
{
	Token a[100];
	Token b[100];
	int	  count = tokens_read(first, a);

	return tokens_read(second, b) == count && memcmp(a, b, sizeof(Token) * count) == 0;
}

static void
literals_are_masked(void)
{
	static const char *const literals[] = {
		"-2.5e-3",		  ".5",	 "0x1F", "'it''s -- so'", "E'\\' or '", "x'1F'", "$$ ' $$",
		"$a$ $$ $b$ $a$", "$12", "TRUE", "1, 'b', -3",
	};

	for (size_t i = 0; i < sizeof(literals) / sizeof(literals[0]); i++)
	{
		char text[100];

		snprintf(text, sizeof(text), "a=(%s) b", literals[i]);
		CHECK(read_alike(text, "a = (1) b"), "%s", text);
	}
}

static void
only_meaning_counts(void)
{
	CHECK(read_alike("SeLeCt /* a /* b */ c */ x -- y\n;", "select x"), "case and comments");
	CHECK(read_alike("a-1", "a - 2"), "subtraction");
	CHECK(read_alike("a 'open", "a 1") && read_alike("a /* open", "a"), "left open");
	CHECK(!read_alike("a-1", "a 1"), "a minus between operands");
	CHECK(!read_alike("\"a b\"", "\"a c\""), "quoted names");
	CHECK(!read_alike("t1", "t2") && !read_alike("a$1", "a$2"), "digits in names");
	CHECK(!read_alike("a <= b", "a < = b"), "operators");
}

/* The buffers have no slack, so the sanitizers see any step past an end. */
static void
any_text_is_read(void)
{
	static const char alphabet[] = "'\"$\\/*-+.,;eE1a \n<\xC3";
	Random			  random = random_from_seed(1);

	for (int trial = 0; trial < 50000; trial++)
	{
		int	   length = (int) random_below(&random, 12);
		char  *text = host_alloc_zero(length + 1);
		Token *tokens = HOST_ARRAY(Token, length);

		for (int i = 0; i < length; i++)
			text[i] = alphabet[random_below(&random, sizeof(alphabet) - 1)];
		CHECK(tokens_read(text, tokens) <= length, "%s", text);
		host_free(tokens);
		host_free(text);
	}
}

int
main(void)
{
	RUN(literals_are_masked);
	RUN(only_meaning_counts);
	RUN(any_text_is_read);
	return 0;
}
