/* Describing monitor groups to nodes, and finding their mirrors there. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/json.h"
#include "utils/lsyscache.h"

#include "api/geometry/postgis.h"
#include "stream/remote/mirror_groups.h"
#include "stream/remote/naming.h"

static SketchMap *
set_of_slots(List *rolled)
{
	SketchMap *slots = map_create(SKETCH_DEFAULT_EPSILON);

	foreach_ptr (const RolledRegion, region, rolled)
		map_entry(slots, &(MapKey){.cell = region->slot});
	return slots;
}

/* Slots are hashes, so this tells sets apart. */
static int64
digest_of(List *rolled)
{
	int64 digest = 0;

	foreach_ptr (const RolledRegion, region, rolled)
		digest ^= region->slot;
	return digest;
}

/* Those with rollups have been checked. They come from the table, as their slots did. */
static void
append_definition(StringInfo json, const Stream *stream, const Monitor *group, List *rolled)
{
	SketchMap *slots = set_of_slots(rolled);
	Naming	   naming = naming_of(stream, &group->criteria);
	int		   count = 0;
	Oid		   output;
	bool	   is_varlena;

	getTypeOutputInfo(geometry_type(), &output, &is_varlena);
	appendStringInfoString(json, ",\"criteria\":");
	escape_json(json, criteria_to_json(&group->criteria, &naming));
	appendStringInfoString(json, ",\"regions\":{");
	foreach_ptr (const GroupRegion, region, group_regions(group, NIL))
	{
		MapEntry *slot = map_find(slots, &(MapKey){.cell = region->slot});

		CHECK_FOR_INTERRUPTS();
		if (slot != NULL && region->geometry != 0 && slot->count++ == 0)
			appendStringInfo(json, "%s\"%lld\":\"%s\"", count++ > 0 ? "," : "",
							 (long long) region->slot,
							 OidOutputFunctionCall(output, region->geometry));
	}
	appendStringInfoChar(json, '}');
}

Datum
groups_as_mirrors(const Stream *stream, bool with_definitions)
{
	StringInfo json = makeStringInfo();

	foreach_ptr (const Monitor, group, stream_groups(stream))
	{
		List *rolled = rolled_regions(group, NULL);

		appendStringInfo(json, "%s\"%llx\":{\"digest\":%lld", json->len > 0 ? "," : "",
						 (unsigned long long) group->id, (long long) digest_of(rolled));
		if (with_definitions)
			append_definition(json, stream, group, rolled);
		appendStringInfoChar(json, '}');
	}
	return CStringGetTextDatum(psprintf("{%s}", json->data));
}

static bool
are_same_criteria(const Criteria *a, const Criteria *b)
{
	if (a->measure != b->measure || a->group_by != b->group_by || a->matched != b->matched ||
		list_length(a->matches) != list_length(b->matches))
		return false;
	for (int i = 0; i < list_length(a->matches); i++)
	{
		const Match *left = list_nth(a->matches, i);
		const Match *right = list_nth(b->matches, i);

		if (left->dimension != right->dimension || label_compare(left->label, right->label) != 0)
			return false;
	}
	return true;
}

static int
count_rolled(const Monitor *group, List *regions)
{
	SketchMap *slots = set_of_slots(rolled_regions(group, NULL));
	int		   count = 0;

	foreach_ptr (const GroupRegion, region, regions)
		count += map_find(slots, &(MapKey){.cell = region->slot}) != NULL;
	return count;
}

Monitor *
group_to_serve(const Question *question)
{
	Monitor *best = palloc(sizeof(Monitor));
	int		 most = 0;

	*best = (Monitor){
		.stream_id = question->stream->id, .criteria = question->criteria, .is_group = true};
	foreach_ptr (Monitor, group, stream_groups(question->stream))
	{
		int count = are_same_criteria(&group->criteria, &question->criteria)
						? count_rolled(group, question->regions)
						: 0;

		if (count > most)
		{
			best = group;
			most = count;
		}
	}
	return best;
}
