/* Which columns of its source a stream reads, under their present names. */
#ifndef SQM_STREAM_SOURCE_LAYOUT_H
#define SQM_STREAM_SOURCE_LAYOUT_H

#include "nodes/bitmapset.h"
#include "stream/catalog/catalog.h"

/* What the definition view calls each. */
extern const char *view_column_name(SourceColumn role);

typedef struct Layout
{
	char	  *names[SOURCE_COLUMNS]; /* NULL for those not used */
	Oid		   types[SOURCE_COLUMNS]; /* with domains looked through */
	AttrNumber numbers[SOURCE_COLUMNS];
	int32	   geom_typmod;
	Node	  *filter;	/* over the source as relation 1, or NULL */
	Bitmapset *columns; /* the numbers of all that are read, the filter's too */
	Bitmapset *filter_columns;
} Layout;

#define DEFINITION_VIEW_PREFIX "_sqm_stream_"

#define LONGITUDE_LATITUDE_SRID 4326

/* For a stream with a source. It is read from the definition view. */
extern Layout *stream_layout(const Stream *stream);

extern SourceColumns *stream_columns(const Stream *stream);

/* The same from a definition view alone, with no error. NULL if the view is not one, or names no
 * source. */
extern SourceColumns *view_columns(Oid view);

extern LabelKind label_kind(Oid base_type);

/* Refuse a label that no reading could ever have. */
extern void stream_check_has_labels(const Stream *stream);

/* The SRID that a geometry or geography column declares; 0 if it leaves that open. */
extern int32 declared_srid(Oid type, int32 typmod);

/* Whether such a column can hold points at all. */
extern bool declares_points(int32 typmod);
extern bool declares_z(int32 typmod);

/* The SRID that all of the source's positions have, or 0. */
extern int32 layout_srid(const Layout *layout, const Stream *stream);

/* For a column that declares no SRID, that of one of its rows. False, and 0, if it has none. */
extern bool stored_srid(Oid source, const char *column, int32 *srid);

/* Whether x and y are longitude and latitude. */
extern bool srid_is_in_degrees(int32 srid);

/* Whether its Z is an axis through the Earth, without which x and y name no place. */
extern bool srid_is_geocentric(int32 srid);

#endif
