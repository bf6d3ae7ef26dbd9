/* What differs between PostgreSQL 15 and 18. */
#ifndef SQM_API_COMPAT_H
#define SQM_API_COMPAT_H

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#endif
