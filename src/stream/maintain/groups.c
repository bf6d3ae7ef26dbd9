/* Following the tables of monitor groups. Until this is done, a new region is read as any polygon
 * is. */
#include "postgres.h"

#include "stream/maintain/steps.h"

typedef struct RegionChanges
{
	const Stream  *stream;
	const Monitor *group;
	List		  *added; /* of GroupRegion, checked */
	CellId		  *removed;
	size_t		   removed_count;
} RegionChanges;

/* A key that is repeated for a while does not cost its regions their history. */
static void
compare_regions(RegionChanges *changes, List *wanted)
{
	List	  *rolled = rolled_regions(changes->group, NULL);
	SketchMap *slots = map_create(changes->stream->epsilon);

	foreach_ptr (const RolledRegion, region, rolled)
		map_entry(slots, &(MapKey){.cell = region->slot});
	foreach_ptr (GroupRegion, region, wanted)
	{
		MapKey key = {.cell = region->slot};
		bool   is_new = map_find(slots, &key) == NULL;

		if (is_new && !group_region_check(region, changes->stream))
			continue;
		map_entry(slots, &key)->count++;
		if (is_new)
			changes->added = lappend(changes->added, region);
	}
	changes->removed = HOST_ARRAY(CellId, list_length(rolled));
	foreach_ptr (const RolledRegion, region, rolled)
		if (map_find(slots, &(MapKey){.cell = region->slot})->count == 0)
			changes->removed[changes->removed_count++] = region->slot;
}

static void
compare_with_table(void *changes)
{
	compare_regions(changes, group_regions(((RegionChanges *) changes)->group, NIL));
}

/* A table that cannot be read shows in sqm_health. The regions that have rollups keep them. */
static RegionChanges
find_changes(const Stream *stream, const Monitor *group)
{
	RegionChanges changes = {.stream = stream, .group = group};

	return run_guarded(stream->owner, compare_with_table, &changes) == NULL ? changes
																			: (RegionChanges){0};
}

bool
regions_need_following(const Stream *stream)
{
	foreach_ptr (const Monitor, monitor, stream_groups(stream))
	{
		RegionChanges changes = find_changes(stream, monitor);

		if (changes.added != NIL || changes.removed_count > 0)
			return true;
	}
	return false;
}

static void
erase_slots(const Stream *stream, const Monitor *group, CellList slots)
{
	foreach_ptr (const TierBlock, block,
				 blocks_before(stream, ROLLUP_LAYER(group), ROLLUP_LAYER(group), AFTER_ALL_WINDOWS))
		block_update(block, slots, NULL, 0);
}

static void
remove_regions(const Stream *stream, const Monitor *group, CellList slots)
{
	erase_slots(stream, group, slots);
	foreach_ptr (const FormerShape, shape, former_shapes(stream))
		erase_slots(&shape->stream, group, slots);
	for (size_t i = 0; i < slots.count; i++)
		rolled_region_delete(group, slots.cells[i]);
}

static void
add_regions(Maintenance *work, Monitor *group, List *regions)
{
	List *rolled = NIL;

	foreach_ptr (const GroupRegion, region, regions)
	{
		RolledRegion *own = palloc(sizeof(RolledRegion));

		*own = (RolledRegion){region->slot,
							  area_extent(area_of_geometry(work->stream, region->geometry)),
							  region->geometry};
		rolled_region_insert(group, own);
		rolled = lappend(rolled, own);
	}
	roll_up_regions(work, group, rolled);
}

static void
make_changes(Maintenance *work, Monitor *group, RegionChanges changes)
{
	if (changes.removed_count > 0)
		remove_regions(work->stream, group, (CellList){changes.removed, changes.removed_count});
	if (changes.added != NIL)
		add_regions(work, group, changes.added);
	if (changes.removed_count > 0 || changes.added != NIL)
		work->rollups = NULL;
}

void
follow_regions(Maintenance *work, Monitor *group)
{
	if (work->stream->shard == NULL)
		make_changes(work, group, find_changes(work->stream, group));
}

void
set_regions(Maintenance *work, Monitor *group, List *regions)
{
	RegionChanges changes = {.stream = work->stream, .group = group};
	List		 *wanted = NIL;

	foreach_ptr (const RolledRegion, region, regions)
	{
		wanted = lappend(wanted, palloc(sizeof(GroupRegion)));
		*(GroupRegion *) llast(wanted) =
			(GroupRegion){.slot = region->slot, .geometry = region->geometry, .is_checked = true};
	}
	compare_regions(&changes, wanted);
	make_changes(work, group, changes);
}
