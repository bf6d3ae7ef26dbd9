/* What differs between PostgreSQL 15 and 18. */
#ifndef SQM_API_COMPAT_H
#define SQM_API_COMPAT_H

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#include "nodes/pg_list.h"
#define local_backend_at pgstat_get_local_beentry_by_index
#define serialize_range(type, lower, upper, empty) range_serialize(type, lower, upper, empty, NULL)
#define implied_join_clauses(root, join, outer, inner)                                             \
	generate_join_implied_equalities(root, join, outer, inner, NULL)
#define decode_zone_abbreviation(name, kind, offset, rules)                                        \
	(*(kind) = UNKNOWN_FIELD,                                                                      \
	 (void) DecodeTimezoneAbbrev(0, name, kind, offset, rules, &(DateTimeErrorExtra){0}))
#else
#define local_backend_at pgstat_fetch_stat_local_beentry
#define serialize_range range_serialize
#define implied_join_clauses generate_join_implied_equalities
#define decode_zone_abbreviation(name, kind, offset, rules)                                        \
	(*(kind) = DecodeTimezoneAbbrev(0, name, offset, rules))
#endif

#if PG_VERSION_NUM >= 170000
#define create_wait_event_set(size) CreateWaitEventSet(NULL, size)
#define sets_expression(action) ((action)->subtype == AT_SetExpression)
#define lock_is_held(tag, mode) LockHeldByMe(tag, mode, false)
#define planner_drops_clause(root, clause)                                                         \
	restriction_is_always_true(root, make_simple_restrictinfo(root, clause))
#else
#define create_wait_event_set(size) CreateWaitEventSet(CurrentMemoryContext, size)
#define sets_expression(action) false
#define lock_is_held(tag, mode) LockHeldByMe(tag, mode)
#define planner_drops_clause(root, clause) false
#endif

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#define has_valid_not_null(shape, i)                                                               \
	(TupleDescCompactAttr(shape, i)->attnullability == ATTNULLABLE_VALID)
#define primary_key_of(table) RelationGetPrimaryKeyIndex(table, false)
#define executor_run_all(query) ExecutorRun(query, ForwardScanDirection, 0)
#else
#define has_valid_not_null(shape, i) (TupleDescAttr(shape, i)->attnotnull)
#define primary_key_of RelationGetPrimaryKeyIndex
#define executor_run_all(query) ExecutorRun(query, ForwardScanDirection, 0, true)
#endif

/* A loop over a list of pointers that declares its own variable. */
#if PG_VERSION_NUM < 170000
/* NOLINTBEGIN(bugprone-macro-parentheses): these are a type and a name */
#define foreach_ptr(type, variable, list)                                                          \
	for (ForEachState variable##_state = {(list), 0}; variable##_state.i >= 0;                     \
		 variable##_state.i = -1)                                                                  \
		for (type * variable;                                                                      \
			 variable##_state.i < list_length(variable##_state.l) &&                               \
			 ((variable = list_nth(variable##_state.l, variable##_state.i)), true);                \
			 variable##_state.i++)
/* NOLINTEND(bugprone-macro-parentheses) */
#endif

#endif
