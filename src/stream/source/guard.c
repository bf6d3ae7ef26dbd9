/* Running what may fail on a particular row, without failing the statement. */
#include "postgres.h"

#include "stream/catalog/catalog.h"
#include "stream/source/guard.h"

/* Its code comes from whatever errno dlopen() left behind, so only its origin tells. */
static bool
is_of_library(const ErrorData *error)
{
	return error->filename != NULL && strcmp(error->filename, "dfmgr.c") == 0;
}

/* These would not recur on the same row, so hiding one would lose a reading. */
static bool
is_transient(int sqlstate)
{
	switch (ERRCODE_TO_CATEGORY(sqlstate))
	{
		case ERRCODE_OPERATOR_INTERVENTION:
		case ERRCODE_INSUFFICIENT_RESOURCES:
		case ERRCODE_TRANSACTION_ROLLBACK:
			return true;
		case ERRCODE_SYSTEM_ERROR:
			return sqlstate != ERRCODE_UNDEFINED_FILE;
		default:
			return sqlstate == ERRCODE_LOCK_NOT_AVAILABLE ||
				   sqlstate == ERRCODE_INVALID_TRANSACTION_STATE;
	}
}

typedef struct GuardedStep
{
	Oid role;
	void (*step)(void *);
	void *argument;
} GuardedStep;

static void
step_as_role(void *argument)
{
	const GuardedStep *guarded = argument;
	SavedRole		   saved = role_assume(guarded->role);

	guarded->step(guarded->argument);
	role_restore(saved);
}

ErrorData *
run_guarded_as_caller(void (*step)(void *), void *argument)
{
	ErrorData *error = in_subtransaction(step, argument);

	if (error != NULL && !is_of_library(error) && is_transient(error->sqlerrcode))
		ReThrowError(error);
	return error;
}

ErrorData *
run_guarded(Oid role, void (*step)(void *), void *argument)
{
	return run_guarded_as_caller(step_as_role, &(GuardedStep){role, step, argument});
}

bool
is_fault_of_definition(const ErrorData *error)
{
	switch (error->sqlerrcode)
	{
		case ERRCODE_INSUFFICIENT_PRIVILEGE:
		case ERRCODE_UNDEFINED_FUNCTION:
		case ERRCODE_UNDEFINED_SCHEMA:
		case ERRCODE_UNDEFINED_FILE:
			return true;
		default:
			/* A value can name an unknown object too, but has no position in a function's text. */
			return is_of_library(error) || error->internalpos > 0 || error->cursorpos > 0;
	}
}

bool
run_computation(void (*step)(void *), void *argument)
{
	MemoryContext caller = CurrentMemoryContext;
	volatile bool succeeded = true;

	PG_TRY();
	{
		step(argument);
	}
	PG_CATCH();
	{
		/* PostGIS reports bad coordinates as internal errors. */
		if (geterrcode() != ERRCODE_INTERNAL_ERROR &&
			ERRCODE_TO_CATEGORY(geterrcode()) != ERRCODE_DATA_EXCEPTION)
			PG_RE_THROW();
		MemoryContextSwitchTo(caller);
		FlushErrorState();
		succeeded = false;
	}
	PG_END_TRY();
	return succeeded;
}

bool
runs_only_its_functions(const Node *node)
{
	switch (nodeTag(node))
	{
		case T_List:
		case T_Var:
		case T_Const:
		case T_RelabelType:
		case T_BoolExpr:
		case T_BooleanTest:
		case T_NullTest:
		case T_CoalesceExpr:
		case T_FuncExpr:
		case T_OpExpr:
		case T_DistinctExpr:
		case T_ScalarArrayOpExpr:
			return true;
		default:
			return false;
	}
}

/*
 * PostGIS gives every failure the same SQLSTATE, but ends its untranslated message with PROJ's
 * code. From PROJ 8 on, one bit of that blames the coordinates. Before, all codes were negative.
 */
#define PROJ_COORDINATE_ERRORS 2048
#define OLD_PROJ_MISSING_GRID (-38)

/* It has that bit, but a PROJ that cannot find its database gives it for a missing file too. */
#define PROJ_NO_OPERATION 2051

bool
is_fault_of_point(const ErrorData *error)
{
	const char *last = strrchr(error->message, '(');
	long		code;

	if (strncmp(error->message, "transform: ", strlen("transform: ")) != 0 || last == NULL)
		return false;
	code = strtol(last + 1, NULL, 10);
	return code < 0 ? code != OLD_PROJ_MISSING_GRID
					: (code & PROJ_COORDINATE_ERRORS) != 0 && code != PROJ_NO_OPERATION;
}
