/* Query complexity: an ensemble of similarity metrics, fused and then averaged by class. */
#include "core/edge/allocation/complexity.h"

#include <stdlib.h>
#include <string.h>

#include "core/edge/allocation/power_mean.h"
#include "core/edge/allocation/ranges.h"
#include "core/edge/allocation/tokens.h"

/* Edit distance compares every token of the statement with every token of the examples. */
#define MAX_TOKEN_PAIRS 2e9

typedef enum Metric
{
	METRIC_JACCARD,
	METRIC_COSINE,
	METRIC_EDIT,
	METRIC_COUNT
} Metric;

typedef struct Statement
{
	int	   count;
	Token *tokens;
	Token *sorted;
} Statement;

static int
compare_tokens(const void *first, const void *second)
{
	Token a = *(const Token *) first;
	Token b = *(const Token *) second;

	return (a > b) - (a < b);
}

static Statement
read_statement(const char *text, const char *name)
{
	size_t	  length = strlen(text);
	Statement statement;

	if (length > COMPLEXITY_MAX_BYTES)
		host_fail(FAIL_LIMIT, "%s must be at most %d bytes long, not %zu", name,
				  COMPLEXITY_MAX_BYTES, length);
	statement.tokens = HOST_ARRAY(Token, 2 * length);
	statement.count = tokens_read(text, statement.tokens);
	statement.sorted = statement.tokens + statement.count;
	memcpy(statement.sorted, statement.tokens, sizeof(Token) * statement.count);
	qsort(statement.sorted, statement.count, sizeof(Token), compare_tokens);
	return statement;
}

/* Step past the copies of a token, and return how many there were. */
static double
take_copies(const Statement *statement, int *position, Token token)
{
	int start = *position;

	while (*position < statement->count && statement->sorted[*position] == token)
		(*position)++;
	return *position - start;
}

/* Jaccard similarity of the sets of tokens, and cosine similarity of their counts. */
static void
compare_vocabularies(const Statement *a, const Statement *b, double *similarities)
{
	double in_both = 0;
	double in_either = 0;
	double product = 0;
	double a_squares = 0;
	double b_squares = 0;

	for (int i = 0, j = 0; i < a->count || j < b->count;)
	{
		bool   a_first = j == b->count || (i < a->count && a->sorted[i] < b->sorted[j]);
		Token  token = a_first ? a->sorted[i] : b->sorted[j];
		double in_a = take_copies(a, &i, token);
		double in_b = take_copies(b, &j, token);

		in_both += in_a > 0 && in_b > 0;
		in_either++;
		product += in_a * in_b;
		a_squares += in_a * in_a;
		b_squares += in_b * in_b;
	}
	similarities[METRIC_JACCARD] = in_both / in_either;
	similarities[METRIC_COSINE] = fmin(product / sqrt(a_squares * b_squares), 1);
}

/* One less the Levenshtein distance, as a share of the longer statement. */
static double
edit_similarity(const Statement *a, const Statement *b)
{
	int *row = HOST_ARRAY(int, b->count + 1);
	int	 distance = b->count;

	for (int j = 0; j <= b->count; j++)
		row[j] = j;
	for (int i = 0; i < a->count; i++)
	{
		int diagonal = i;

		host_check_cancel();
		distance = i + 1;
		for (int j = 0; j < b->count; j++)
		{
			int replaced = diagonal + (a->tokens[i] != b->tokens[j]);

			diagonal = row[j + 1];
			distance = (distance < diagonal ? distance : diagonal) + 1;
			distance = replaced < distance ? replaced : distance;
			row[j + 1] = distance;
		}
	}
	host_free(row);
	return 1 - distance / fmax(a->count, b->count);
}

/* A sigmoid of how many other metrics agree with this one. */
static double
significance(const double *similarities, int metric, double gamma)
{
	int agreeing = 0;

	for (int other = 0; other < METRIC_COUNT; other++)
		agreeing += other != metric && fabs(similarities[other] - similarities[metric]) <= gamma;
	return 1 / (1 + exp(1 - agreeing));
}

static double
hamacher_product(double x, double y, double parameter)
{
	return x * y == 0 ? 0 : fmin(x * y / (parameter + (1 - parameter) * (x + y - x * y)), 1);
}

/* Fuse the two most significant of the three metrics. Among equals, the lowest is left out. */
static double
fuse(const double *similarities, ComplexityOptions options)
{
	int weakest = 0;

	for (int metric = 1; metric < METRIC_COUNT; metric++)
	{
		double lead = significance(similarities, metric, options.gamma) -
					  significance(similarities, weakest, options.gamma);

		if (lead < 0 || (lead == 0 && similarities[metric] < similarities[weakest]))
			weakest = metric;
	}
	return hamacher_product(similarities[(weakest + 1) % METRIC_COUNT],
							similarities[(weakest + 2) % METRIC_COUNT], options.hamacher);
}

static double
similarity(const Statement *a, const Statement *b, ComplexityOptions options)
{
	double similarities[METRIC_COUNT];

	if (a->count == 0 || b->count == 0)
		return 0;
	compare_vocabularies(a, b, similarities);
	similarities[METRIC_EDIT] = edit_similarity(a, b);
	return fuse(similarities, options);
}

static int
highest_class(const Example *examples, int count)
{
	int highest = 0;

	if (count < 1)
		host_fail(FAIL_PARAMETER, "examples must not be empty");
	for (int i = 0; i < count; i++)
	{
		require_between("each of classes", examples[i].complexity_class, 1, COMPLEXITY_MAX_CLASSES);
		if (examples[i].complexity_class > highest)
			highest = examples[i].complexity_class;
	}
	return highest;
}

/* Read all the examples first, so that too much work is refused before any is done. */
static Statement *
read_examples(const Example *examples, int count, const Statement *statement)
{
	Statement *read = HOST_ARRAY(Statement, count);
	double	   tokens = 0;
	size_t	   bytes = 0;

	for (int i = 0; i < count; i++)
		bytes += strlen(examples[i].statement);
	if (bytes > COMPLEXITY_MAX_TOTAL_BYTES)
		host_fail(FAIL_LIMIT, "examples must be at most %d bytes long in all, not %zu",
				  COMPLEXITY_MAX_TOTAL_BYTES, bytes);
	for (int i = 0; i < count; i++)
	{
		host_check_cancel();
		read[i] = read_statement(examples[i].statement, "each of examples");
		tokens += read[i].count;
	}
	if (tokens * statement->count > MAX_TOKEN_PAIRS)
		host_fail(FAIL_LIMIT,
				  "statement has %d tokens and examples have %.0f, but their product must be at "
				  "most %.0f",
				  statement->count, tokens, MAX_TOKEN_PAIRS);
	return read;
}

Complexity
complexity_estimate(const char *statement, const Example *examples, int count,
					ComplexityOptions options)
{
	Complexity result = {.class_count = highest_class(examples, count), .complexity = 0.5};
	PowerMean  means[COMPLEXITY_MAX_CLASSES] = {0};
	Statement  query;
	Statement *known;
	double	   total = 0;
	double	   moment = 0;

	require_between("hamacher", options.hamacher, 0, 100);
	require_between("gamma", options.gamma, 0, 1);
	require_between("alpha", options.alpha, MIN_ALPHA, MAX_ALPHA);
	query = read_statement(statement, "statement");
	known = read_examples(examples, count, &query);
	for (int i = 0; i < count; i++)
	{
		power_mean_add(&means[examples[i].complexity_class - 1],
					   similarity(&query, &known[i], options), options.alpha);
		host_free(known[i].tokens);
	}
	host_free(known);
	host_free(query.tokens);

	for (int i = 0; i < result.class_count; i++)
	{
		result.memberships[i] = power_mean_value(&means[i], options.alpha);
		total += result.memberships[i];
		moment += result.memberships[i] * i;
	}
	if (total > 0 && result.class_count > 1)
		result.complexity = fmin(moment / total / (result.class_count - 1), 1);
	return result;
}
