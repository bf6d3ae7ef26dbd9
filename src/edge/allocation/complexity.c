/* sqm_query_complexity and its built-in examples. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/builtins.h"

#include "api/arguments.h"
#include "api/compat.h"
#include "api/result_row.h"
#include "core/edge/allocation/complexity.h"

PG_FUNCTION_INFO_V1(sqm_query_complexity);
PG_FUNCTION_INFO_V1(sqm_complexity_examples);

static const Example *
examples_argument(FunctionCallInfo fcinfo, int *count)
{
	ArrayType *statements;
	ArrayType *classes;
	Datum	  *texts;
	Example	  *examples;
	int		   class_count;

	if (PG_ARGISNULL(1) && PG_ARGISNULL(2))
		return complexity_builtin_examples(count);
	if (PG_ARGISNULL(1) || PG_ARGISNULL(2))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("examples and classes must be given together"));

	statements = PG_GETARG_ARRAYTYPE_P(1);
	classes = PG_GETARG_ARRAYTYPE_P(2);
	*count = array_length_without_nulls(statements, "examples");
	class_count = array_length_without_nulls(classes, "classes");
	check_max_length(*count, "examples", COMPLEXITY_MAX_EXAMPLES);
	check_same_length(class_count, "classes", *count, "examples");

	deconstruct_array(statements, TEXTOID, -1, false, TYPALIGN_INT, &texts, NULL, count);
	examples = palloc(sizeof(Example) * *count);
	for (int i = 0; i < *count; i++)
		examples[i] =
			(Example){((const int32 *) ARR_DATA_PTR(classes))[i], TextDatumGetCString(texts[i])};
	return examples;
}

Datum
sqm_query_complexity(PG_FUNCTION_ARGS)
{
	ComplexityOptions options;
	const Example	 *examples;
	int				  count;
	Complexity		  result;
	Datum			  row[2];

	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	options.hamacher = DatumGetFloat8(required_argument(fcinfo, 3, "hamacher"));
	options.gamma = DatumGetFloat8(required_argument(fcinfo, 4, "gamma"));
	options.alpha = DatumGetFloat8(required_argument(fcinfo, 5, "alpha"));
	examples = examples_argument(fcinfo, &count);
	result = complexity_estimate(text_to_cstring(PG_GETARG_TEXT_PP(0)), examples, count, options);

	row[0] = PointerGetDatum(float8_array(result.memberships, result.class_count));
	row[1] = Float8GetDatum(result.complexity);
	return result_row(fcinfo, row);
}

Datum
sqm_complexity_examples(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	int			   count;
	const Example *examples = complexity_builtin_examples(&count);

	InitMaterializedSRF(fcinfo, 0);
	for (int i = 0; i < count; i++)
	{
		Datum row[] = {CStringGetTextDatum(examples[i].statement),
					   Int32GetDatum(examples[i].complexity_class)};

		tuplestore_putvalues(result->setResult, result->setDesc, row, (bool[2]){false});
	}
	return (Datum) 0;
}
