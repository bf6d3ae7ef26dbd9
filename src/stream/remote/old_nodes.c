/*
 * Asking a node on 0.1.0. Its _sqm_node_answer takes one period, region and label, so one
 * statement calls it for each combination.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "api/geometry/postgis.h"
#include "stream/remote/message.h"

/* Each pack follows its step and slot. The node's search path is not ours, so all is qualified. */
#define STATEMENT                                                                                   \
	"SELECT coalesce(pg_catalog.max(covered_start) "                                                \
	"           FILTER (WHERE covered_start OPERATOR(pg_catalog.>) p.first), '-infinity'), "        \
	"       coalesce(pg_catalog.string_agg(DISTINCT missing_shards, ',') "                          \
	"           FILTER (WHERE missing_shards OPERATOR(pg_catalog.<>) ''), ''), "                    \
	"       coalesce((pg_catalog.array_agg(sources ORDER BY pg_catalog.length(sources) DESC))[1], " \
	"           ''), "                                                                              \
	"       coalesce(pg_catalog.max(load), 0), "                                                    \
	"       coalesce(pg_catalog.array_agg(pg_catalog.int4send(p.step) OPERATOR(pg_catalog.||) "     \
	"           pg_catalog.int8send(r.slot) OPERATOR(pg_catalog.||) pack ORDER BY p.step), '{}') "  \
	"FROM ROWS FROM (pg_catalog.unnest($12::pg_catalog.int4[]), "                                   \
	"                pg_catalog.unnest($13::pg_catalog.timestamptz[]), "                            \
	"                pg_catalog.unnest($14::pg_catalog.timestamptz[])) p(step, first, last), "      \
	"     ROWS FROM (pg_catalog.unnest($15::pg_catalog.int8[]), "                                   \
	"                pg_catalog.unnest($16::pg_catalog.bytea[])) r(slot, region), "                 \
	"     (SELECT DISTINCT pg_catalog.json_array_elements_text($17::pg_catalog.json)) l(label), "   \
	"     @._sqm_node_answer($1, $2, $3, $4, $5, r.region, $6, l.label, p.first, p.last, $7, "      \
	"         $8::pg_catalog.float8 OPERATOR(pg_catalog.-) pg_catalog.date_part('epoch', "          \
	"             pg_catalog.clock_timestamp() OPERATOR(pg_catalog.-) pg_catalog.now()), "          \
	"         $9, $10, $11) a"

static const Oid reply_types[] = {TIMESTAMPTZOID, TEXTOID, BYTEAOID, FLOAT8OID, BYTEAARRAYOID};

static bool
has_own_srid(const Stream *stream, Datum geometry)
{
	return geometry != 0 && geometry_srid(geometry) != 0 && geometry_srid(geometry) != stream->srid;
}

/* NULL if it can answer. */
static const char *
what_it_lacks(const Message *message)
{
	const Question *question = &message->inquiry->question;
	const Criteria *criteria = &question->criteria;

	if (criteria->measure != 0)
		return "a measure other than the first";
	if (criteria->group_by != 0)
		return "group_by";
	if (criteria->matched > 1)
		return "matching on a dimension other than the first";
	foreach_ptr (const Match, match, criteria->matches)
		if (match->label.text == NULL)
			return "matching null";
	if (criteria_have_threshold(criteria))
		return criteria->has_above ? "above" : "below";
	if (question->near != 0)
		return "near";

	/* It would move only the region's vertices. */
	if (has_own_srid(question->stream, question->geometry))
		return "a region that is not in the grid's SRID";
	foreach_ptr (const GroupRegion, region, message->regions)
		if (has_own_srid(question->stream, region->geometry))
			return "a row of regions that is not in the grid's SRID";
	return NULL;
}

static SqlArgument
labels_argument(const Criteria *criteria)
{
	StringInfo json = makeStringInfo();

	appendStringInfoString(json, criteria->matched != 0 ? "[" : "[null");
	foreach_ptr (const Match, match, criteria->matches)
	{
		if (json->len > 1)
			appendStringInfoChar(json, ',');
		append_json_label(json, match->label);
	}
	appendStringInfoChar(json, ']');
	return SQL_TEXT(json->data);
}

/* It knows only cells, so for wider squares it is asked about a box that holds them. Or NULL. */
static Area *
wider_squares(const Question *question)
{
	if (!question->by_square || question->level == 0 || question->geometry == 0)
		return NULL;
	return area_in_whole_squares(area_of_geometry(question->stream, question->geometry),
								 question->level);
}

static Datum
geometry_to_send(const Question *question)
{
	Area	 *squares = wider_squares(question);
	CellRange cells = area_extent(squares);
	double	  size = question->stream->cell_size;

	if (squares == NULL || !ranges_meet(&cells, &cells))
		return question->geometry;
	return geometry_box((cells.min_column + 0.25) * size, (cells.min_row + 0.25) * size,
						(cells.max_column + 0.75) * size, (cells.max_row + 0.75) * size,
						question->stream->srid);
}

/* As bytea, whose name we know on the node. With no element, the join makes the region NULL. */
static SqlArgument
regions_argument(List *regions)
{
	Datum *geometries = HOST_ARRAY(Datum, list_length(regions));
	size_t count = 0;
	Oid	   send;
	bool   is_varlena;

	getTypeBinaryOutputInfo(geometry_type(), &send, &is_varlena);
	foreach_ptr (const GroupRegion, region, regions)
		if (region->geometry != 0)
			geometries[count++] = PointerGetDatum(OidSendFunctionCall(send, region->geometry));
	return array_argument(BYTEAOID, geometries, count);
}

/* The parts of the steps that the question's periods hold. */
typedef struct Pieces
{
	Datum *steps;
	Datum *starts;
	Datum *ends;
	size_t count;
} Pieces;

static Pieces
cut_steps(const Message *message)
{
	Times  periods = message->inquiry->question.periods;
	size_t most = message->steps.count + periods.count;
	Pieces pieces = {HOST_ARRAY(Datum, most), HOST_ARRAY(Datum, most), HOST_ARRAY(Datum, most), 0};

	for (size_t step = 0; step < message->steps.count; step++)
	{
		Times within = times_within(periods, message->steps.periods[step]);

		for (size_t i = 0; i < within.count; i++, pieces.count++)
		{
			pieces.steps[pieces.count] = Int32GetDatum((int32) step);
			pieces.starts[pieces.count] = TimestampTzGetDatum(within.periods[i].start);
			pieces.ends[pieces.count] = TimestampTzGetDatum(within.periods[i].end);
		}
	}
	return pieces;
}

static void
set_arguments(Request *request, const Message *message)
{
	const Inquiry  *inquiry = message->inquiry;
	const Question *question = &inquiry->question;
	GroupRegion		only = {.geometry = geometry_to_send(question)};
	List  *regions = question->monitor != NULL && question->monitor->is_group ? message->regions
																			  : list_make1(&only);
	Pieces pieces = cut_steps(message);
	SqlArgument arguments[] = {
		SQL_FLOAT8(question_cell_size(question)),
		SQL_INT8(question->stream->unit_window),
		SQL_INT4(question->stream->srid),
		{TEXTOID, CStringGetTextDatum(inquiry_kinds[inquiry->kind]), false},
		cells_argument(question),
		SQL_FLOAT8(question->bound),
		SQL_FLOAT8(question->deadline - monotonic_seconds()),
		SQL_FLOAT8(inquiry->timeout),
		SQL_BOOL(inquiry->may_be_partial),
		{BYTEAOID, message->askers, false},
		array_argument(INT4OID, pieces.steps, pieces.count),
		array_argument(TIMESTAMPTZOID, pieces.starts, pieces.count),
		array_argument(TIMESTAMPTZOID, pieces.ends, pieces.count),
		slots_argument(regions),
		regions_argument(regions),
		labels_argument(&question->criteria),
	};

	request->arguments = memcpy(palloc(sizeof(arguments)), arguments, sizeof(arguments));
	request->argument_count = lengthof(arguments);
}

const Request *
old_node_request(const void *message)
{
	Request	   *request = palloc(sizeof(Request));
	const char *lacking = what_it_lacks(message);

	*request = (Request){
		.statement = STATEMENT, .result_types = reply_types, .result_count = lengthof(reply_types)};
	if (lacking != NULL)
		request->refusal = psprintf("%s needs sqm 0.2.0 on the node", lacking);
	else
		set_arguments(request, message);
	return request;
}

PackWriter
old_node_pack(const Inquiry *inquiry, ArrayType *sketches)
{
	const Question *question = &inquiry->question;
	Area		   *squares = wider_squares(question);
	PackWriter		all = {0};
	Datum		   *packs;
	int				count;

	deconstruct_array(sketches, BYTEAOID, -1, false, TYPALIGN_INT, &packs, NULL, &count);
	for (int i = 0; i < count; i++)
	{
		bytea		  *bytes = DatumGetByteaPP(packs[i]);
		StringInfoData head = {.data = VARDATA_ANY(bytes), .len = VARSIZE_ANY_EXHDR(bytes)};
		Layer		   step = (Layer) pq_getmsgint(&head, sizeof(int32));
		CellId		   slot = pq_getmsgint64(&head);
		PackReader pack = pack_open((uint8_t *) head.data + head.cursor, head.len - head.cursor);

		for (const PackEntry *entry; (entry = pack_next(&pack)) != NULL;)
		{
			CHECK_FOR_INTERRUPTS();
			if (area_relate(squares, 0, entry->cell) != CELL_OUTSIDE)
				pack_append(&all,
							&(PackEntry){.layer = step,
										 .cell = question->by_square
													 ? square_above(entry->cell, question->level)
													 : slot,
										 .sketch = entry->sketch,
										 .sketch_length = entry->sketch_length});
		}
	}
	return all;
}
