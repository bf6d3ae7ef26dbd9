/* Reading an "options" argument: a JSON object. Each refusal names the option. */
#ifndef SQM_API_OPTIONS_H
#define SQM_API_OPTIONS_H

#include "utils/jsonb.h"

typedef void (*OptionVisitor)(void *context, const char *name, JsonbValue *value);

extern void visit_options(Jsonb *options, OptionVisitor visit, void *context);

extern bool	  boolean_option(const char *name, JsonbValue *value);
extern double number_option(const char *name, JsonbValue *value);
extern int64  integer_option(const char *name, JsonbValue *value);

/* The position of the value in a list that ends in NULL. */
extern int choice_option(const char *name, JsonbValue *value, const char *const *choices);

#endif
