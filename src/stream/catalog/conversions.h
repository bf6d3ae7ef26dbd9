/*
 * Streams whose table Citus is replacing. It drops the table and all views over it, and makes them
 * again under their names. Meanwhile the stream's rows name no relation, so no event concerns it.
 */
#ifndef SQM_STREAM_CATALOG_CONVERSIONS_H
#define SQM_STREAM_CATALOG_CONVERSIONS_H

#include "stream/catalog/stream.h"

typedef struct TableConversion
{
	int64 stream_id;
	char *name;
	char *store_table; /* qualified, and to be dropped; NULL if there is none */
	List *views;	   /* a SqlRow for each monitor */
} TableConversion;

/* The stream must have no source relations, and no store table. */
extern void conversion_begin(const Stream *stream, Oid former_store_table);

/* Those that this transaction began, and has neither rolled back nor taken. */
extern List *conversions_take(void);
extern bool	 has_conversions(void);

/* Give the stream its new relations, and the monitors their views and those their grants. */
extern void conversion_end(const TableConversion *conversion, Oid definition_view, Oid source);

extern void check_not_converting(int64 stream_id);

#endif
