/* The tokeniser of statements, which accepts any text, and the estimate that rests on it. */
#include <string.h>

#include "core/edge/allocation/complexity.h"
#include "core/edge/allocation/tokens.h"
#include "fuzz.h"

void
fuzz_seeds(void)
{
	const char *quoted = "/* a /* b */ */ E'\\'' $x$ $ $x$, $1, -1.5e-3 \"a\"\"b\" a$b <> x'1F' --";
	int			count;
	const Example *examples = complexity_builtin_examples(&count);

	add_seed(quoted, strlen(quoted));
	for (int i = 0; i < count; i++)
		add_seed(examples[i].statement, strlen(examples[i].statement));
}

void
fuzz_input(const uint8_t *bytes, size_t length)
{
	char	  *text = memcpy(host_alloc_zero(length + 1), bytes, length);
	size_t	   used = strlen(text);
	Example	   examples[] = {{1, "SELECT a FROM b WHERE c = 1"}, {3, text + used / 2}};
	Complexity estimate;

	stop_catching_failures();
	CHECK((size_t) tokens_read(text, HOST_ARRAY(Token, used)) <= used, "too many tokens");
	estimate = complexity_estimate(text, examples, 2, (ComplexityOptions){0.5, 0.1, 2});
	CHECK(estimate.complexity >= 0 && estimate.complexity <= 1, "%g", estimate.complexity);
	for (int i = 0; i < estimate.class_count; i++)
		CHECK(estimate.memberships[i] >= 0 && estimate.memberships[i] <= 1, "class %d", i + 1);
}
