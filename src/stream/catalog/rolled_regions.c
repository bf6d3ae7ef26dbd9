/* The rows of _sqm_regions. */
#include "postgres.h"

#include "api/geometry/postgis.h"
#include "stream/catalog/shard_stream.h"

RolledRegion *
rolled_region_between(CellId slot, CellId low, CellId high)
{
	RolledRegion *region = palloc(sizeof(RolledRegion));

	*region = (RolledRegion){
		slot, {cell_column(low), cell_row(low), cell_column(high), cell_row(high)}, 0};
	return region;
}

static void *
region_from_row(const SqlRow *row)
{
	return rolled_region_between(row_int8(row, "slot"), row_int8(row, "low_cell"),
								 row_int8(row, "high_cell"));
}

List *
rolled_regions(const Monitor *group, const CellId *slot)
{
	if (is_shard_stream(group->stream_id))
		return shard_regions(group, slot);
	return rows_as(
		CATALOG_SQL(
			"SELECT slot, low_cell, high_cell FROM @._sqm_regions WHERE monitor = $1 AND slot BETWEEN $2 AND $3 ORDER BY slot",
			SQL_INT8(group->id), SQL_INT8(slot != NULL ? *slot : PG_INT64_MIN),
			SQL_INT8(slot != NULL ? *slot : PG_INT64_MAX)),
		region_from_row);
}

Datum
rolled_region_geometry(const Monitor *group, CellId slot)
{
	if (is_shard_stream(group->stream_id))
		return shard_region_geometry(group, slot);
	return first_value(
		linitial(CATALOG_SQL("SELECT region FROM @._sqm_regions WHERE monitor = $1 AND slot = $2",
							 SQL_INT8(group->id), SQL_INT8(slot))));
}

void
rolled_region_insert(const Monitor *group, const RolledRegion *region)
{
	const CellRange *extent = &region->extent;

	if (is_shard_stream(group->stream_id))
		shard_region_insert(group, region);
	else
		CATALOG_SQL(
			"INSERT INTO @._sqm_regions (monitor, slot, low_cell, high_cell, region) VALUES ($1, $2, $3, $4, $5)",
			SQL_INT8(group->id), SQL_INT8(region->slot),
			SQL_INT8(cell_at(extent->min_column, extent->min_row)),
			SQL_INT8(cell_at(extent->max_column, extent->max_row)),
			{geometry_type(), region->geometry, false});
}

void
rolled_region_delete(const Monitor *group, CellId slot)
{
	if (is_shard_stream(group->stream_id))
		shard_region_delete(group, slot);
	else
		CATALOG_SQL("DELETE FROM @._sqm_regions WHERE monitor = $1 AND slot = $2",
					SQL_INT8(group->id), SQL_INT8(slot));
}
