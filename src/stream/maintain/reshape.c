/* The checks before a reshape, and the switch itself. */
#include "postgres.h"

#include "common/int.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "api/arguments.h"
#include "core/grid/regrid.h"
#include "stream/maintain/reshape.h"
#include "stream/remote/remote.h"
#include "stream/source/hypertable_chunks.h"

/* The seal moves up to where an old and a new window end together, so that must come often. */
#define MAX_WINDOWS_APART 16

typedef struct Reshape
{
	const Stream *asked;
	const Shape	 *shape;

	Stream *old;
	Stream new;
	SourceColumns *columns; /* the new ones; NULL if they stay */
	ColumnMap	   to_old;
	ColumnMap	   to_new;
	TimestampTz	   sealed; /* where the seal was */
	int			   loosened;
} Reshape;

static char *
window_text(int64 microseconds)
{
	return interval_text(DatumGetIntervalP(microseconds_to_interval(microseconds)));
}

static int16
number_among(char *const *names, SourceColumn (*column)(int), int count, const char *name)
{
	for (int i = 0; name != NULL && i < count; i++)
		if (names[column(i)] != NULL && strcmp(names[column(i)], name) == 0)
			return (int16) i;
	return NO_SUCH_COLUMN;
}

static ColumnMap
map_columns(char *const *from, char *const *to)
{
	ColumnMap map;

	for (int m = 0; m < MAX_MEASURES; m++)
		map.measures[m] = number_among(to, measure_column, MAX_MEASURES, from[measure_column(m)]);
	for (int d = 0; d < MAX_DIMENSIONS; d++)
		map.dimensions[d] =
			number_among(to, dimension_column, MAX_DIMENSIONS, from[dimension_column(d)]);
	return map;
}

static void
choose_columns(Reshape *reshape)
{
	const Shape	 *shape = reshape->shape;
	const Fields *fields = stream_fields(reshape->old);
	char		 *old[SOURCE_COLUMNS] = {NULL};
	char *new[SOURCE_COLUMNS] = {NULL};
	bool is_same = true;

	for (int m = 0; m < fields->arity.measures; m++)
		old[measure_column(m)] = fields->measures[m];
	for (int d = 0; d < fields->arity.dimensions; d++)
		old[dimension_column(d)] = fields->dimensions[d].name;
	for (int role = 0; role < SOURCE_COLUMNS; role++)
	{
		bool is_measure = role == COLUMN_VALUE || (role >= MORE_MEASURES && role < MORE_DIMENSIONS);

		new[role] = (is_measure ? shape->has_measures : shape->has_dimensions)
						? shape->columns[role]
						: old[role];
		is_same &=
			old[role] && new[role] ? strcmp(old[role], new[role]) == 0 : old[role] == new[role];
	}
	reshape->to_old = map_columns(new, old);
	reshape->to_new = map_columns(old, new);
	reshape->columns = NULL;
	if (is_same)
		return;

	if (!OidIsValid(reshape->old->source))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("measures and dimensions must be NULL, because stream \"%s\" has no source",
					   reshape->old->name));
	reshape->columns = stream_columns(reshape->old);
	for (int role = 0; role < SOURCE_COLUMNS; role++)
		if (role < COLUMN_TIME || role > COLUMN_Y)
			reshape->columns->names[role] = new[role];
	check_source_columns(reshape->old->source, reshape->columns->names, reshape->old->timezone);
	reshape->new.arity =
		(Arity){shape->has_measures ? shape->arity.measures : fields->arity.measures,
				shape->has_dimensions ? shape->arity.dimensions : fields->arity.dimensions};
}

static void
choose_windows(Reshape *reshape)
{
	Stream *new = &reshape->new;
	Interval *unit_window = reshape->shape->unit_window;
	int64	  unit = interval_microseconds(unit_window, "unit_window");

	/* Nothing is left to coarsen in a window that is longer than coarsen_to. */
	if (new->coarsen_after != NULL &&
		unit % interval_microseconds(new->coarsen_to, "coarsen_to") == 0)
		new->coarsen_to = unit_window;
	check_ageing(new->seal_after, new->coarsen_after, new->retention, new->coarsen_to, unit);
	stream_set_windows(new, unit_window, new->coarsen_to);
}

/* The first window of the new leaf that holds the start of an old window. */
static int64
horizon_in_new_shape(const Reshape *reshape, int64 window)
{
	const Stream *new = &reshape->new;

	return stream_leaf(new, stream_window_at(new, stream_window_start(reshape->old, window))).first;
}

static void
move_horizons(Reshape *reshape)
{
	const Stream *old = reshape->old;
	Stream *new = &reshape->new;

	new->coarsened_before = BEFORE_ALL_WINDOWS;
	if (old->coarsened_before != BEFORE_ALL_WINDOWS)
		new->coarsened_before =
			block_around(horizon_in_new_shape(reshape, old->coarsened_before), new->coarse_width)
				.first;
	new->sealed_before = horizon_in_new_shape(reshape, old->sealed_before);
	new->expired_before = horizon_in_new_shape(reshape, old->expired_before);
	new->detail_from = horizon_in_new_shape(reshape, old->detail_from);
	new->retained_from = stream_retained_from(old);
	new->tiered_before = BEFORE_ALL_WINDOWS;
	new->skipped = old->skipped;
}

static int64
common_divisor(int64 a, int64 b)
{
	return b == 0 ? a : common_divisor(b, a % b);
}

/* The old window before which all must be sealed, so that no new one is sealed in part. */
static int64
seal_for_both(const Reshape *reshape)
{
	const Stream *old = reshape->old;
	const Stream *new = &reshape->new;
	int64		shorter = Min(old->unit_window, new->unit_window);
	WindowRange sealed = windows_before(old->sealed_before);

	if (range_is_empty(stream_sealed_windows(old)) ||
		(!OidIsValid(old->source) && old->former_columns == NULL))
		return sealed.end;
	if (shorter / common_divisor(old->unit_window, new->unit_window) > MAX_WINDOWS_APART)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the sealed history of stream \"%s\" cannot take a unit_window of \"%s\"",
					   old->name, window_text(new->unit_window)),
				errdetail("Its windows of \"%s\" would seldom end where one of those does.",
						  window_text(old->unit_window)),
				errhint("Choose a multiple or a divisor of that."));

	for (int64 end = BEFORE_ALL_WINDOWS; end != sealed.end;)
	{
		end = sealed.end;
		sealed = leaves_in_shape(new, leaves_in_shape(old, sealed, new), old);
	}
	if (sealed.end > old->sealed_before &&
		stream_window_start(old, sealed.end) > GetCurrentTimestamp())
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the sealed history of stream \"%s\" cannot yet take a unit_window of \"%s\"",
				   old->name, window_text(new->unit_window)),
			errdetail("It ends within such a window, which would be sealed before it is over."),
			errhint("Turn seal_after off, and try again after %s.",
					timestamptz_to_str(stream_window_start(old, sealed.end))));
	return sealed.end;
}

static void
check_extent(const Reshape *reshape)
{
	const Stream *old = reshape->old;
	double		  size = reshape->new.cell_size;
	CellId		  low;
	CellId		  high;

	if (size < old->cell_size && stream_extent(old, &low, &high) &&
		!(regrid_fits(low, old->cell_size, size) && regrid_fits(high, old->cell_size, size)))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("the history of stream \"%s\" cannot take a cell_size of %g", old->name, size),
			errdetail("Some of its readings would be more than %d cells from the origin.",
					  GRID_MAX_INDEX));
}

/* A monitor that is no group has the first measure and dimension, as released functions do. */
static void
check_column_stays(const Reshape *reshape, const Monitor *monitor, bool is_measure, int number)
{
	int moved = is_measure ? reshape->to_new.measures[number] : reshape->to_new.dimensions[number];
	const Fields *fields;

	if (moved == number || (moved != NO_SUCH_COLUMN && monitor->is_group))
		return;
	fields = stream_fields(reshape->old);
	ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg("%s must %s \"%s\", because monitor \"%s\" uses it",
				   is_measure ? "measures" : "dimensions",
				   monitor->is_group ? "keep" : "begin with",
				   is_measure ? fields->measures[number] : fields->dimensions[number].name,
				   monitor->name),
			errhint("To do without it, drop the monitor first."));
}

static void
check_monitor(const Reshape *reshape, const Monitor *monitor)
{
	const Criteria *criteria = &monitor->criteria;

	if (!is_mirror(monitor) &&
		interval_microseconds(monitor->span, "span") % reshape->new.unit_window != 0)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg(
				"unit_window must divide the span of monitor \"%s\", \"%s\", which \"%s\" does not",
				monitor->name, interval_text(monitor->span), window_text(reshape->new.unit_window)),
			errhint("Change the span first, with sqm_alter_monitor."));

	check_column_stays(reshape, monitor, true, criteria->measure);
	for (int d = 0; d < MAX_DIMENSIONS && reshape->columns != NULL; d++)
		if ((criteria->group_by | criteria->matched) >> d & 1)
			check_column_stays(reshape, monitor, false, d);
	if (reshape->new.cell_size != reshape->old->cell_size && monitor->geometry != 0)
		area_extent(area_of_geometry(&reshape->new, monitor->geometry));
}

/* Released functions ask each server for its first measure and dimension, and not by name. */
static void
check_firsts_stay(const Reshape *reshape)
{
	bool moves_label = stream_fields(reshape->old)->arity.dimensions > 0 &&
					   reshape->new.arity.dimensions > 0 && reshape->to_new.dimensions[0] != 0;

	if ((reshape->to_new.measures[0] != 0 || moves_label) && stream_nodes(reshape->old) != NIL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg(
				"the first measure and dimension of stream \"%s\" must stay first, because it has nodes",
				reshape->old->name),
			errdetail("sqm_query and monitors merge the first of each server."));
}

/* Work out the new stream from the old. False if they have one shape. */
static bool
plan_reshape(Reshape *reshape)
{
	const Shape	 *shape = reshape->shape;
	const Stream *old = reshape->old;
	Stream *new = &reshape->new;

	if (OidIsValid(old->source) && citus_manages(old->source))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("stream \"%s\" cannot be reshaped, because its source is a table of Citus",
					   old->name),
				errhint("Create a second stream, or undistribute the table first."));
	check_source_is_supported(old);
	*new = *old;
	new->cell_size = shape->cell_size != 0 ? shape->cell_size : old->cell_size;
	new->epsilon = shape->epsilon != 0 ? shape->epsilon : old->epsilon;
	check_grid(new->cell_size, new->srid);
	choose_columns(reshape);
	if (shape->unit_window != NULL)
		choose_windows(reshape);
	if (new->cell_size == old->cell_size &&new->epsilon == old->epsilon &&new->unit_window ==
			old->unit_window &&
		reshape->columns == NULL)
		return false;

	move_horizons(reshape);
	seal_for_both(reshape);
	check_extent(reshape);
	foreach_ptr (const Monitor, monitor, stream_monitors(old))
		check_monitor(reshape, monitor);
	check_firsts_stay(reshape);
	return true;
}

bool
shape_check(const Stream *stream, const Shape *shape)
{
	Reshape reshape = {.shape = shape, .old = (Stream *) stream};

	if (!plan_reshape(&reshape))
		return false;
	if (reshape.new.cell_size != stream->cell_size ||
		reshape.new.unit_window != stream->unit_window)
		check_nodes_take_shape(&reshape.new);
	return true;
}

static void
reshape_monitor(Reshape *reshape, Monitor *monitor)
{
	const Stream *new = &reshape->new;
	Criteria criteria = monitor->criteria;

	if (reshape->columns != NULL)
		criteria_for_former(&reshape->to_new, &criteria, &monitor->criteria);
	if (is_mirror(monitor))
		monitor->span = DatumGetIntervalP(microseconds_to_interval(new->unit_window));
	reshape->loosened += monitor->bound < new->epsilon && !is_mirror(monitor);
	monitor->bound = Max(monitor->bound, new->epsilon);
	monitor_save(monitor);

	foreach_ptr (RolledRegion, region,
				 monitor->is_group && new->cell_size != reshape->old->cell_size
					 ? rolled_regions(monitor, NULL)
					 : NIL)
	{
		MemoryContext memory =
			AllocSetContextCreate(CurrentMemoryContext, "sqm region", ALLOCSET_DEFAULT_SIZES);
		MemoryContext caller = MemoryContextSwitchTo(memory);

		region->geometry = rolled_region_geometry(monitor, region->slot);
		region->extent = area_extent(area_of_geometry(new, region->geometry));
		rolled_region_delete(monitor, region->slot);
		rolled_region_insert(monitor, region);
		MemoryContextSwitchTo(caller);
		MemoryContextDelete(memory);
	}
}

/* The new view is named for the new store, until the old one is gone. */
static void
replace_definition_view(Reshape *reshape)
{
	Stream *new = &reshape->new;
	SavedRole saved = role_assume(GetUserId());

	/* The filter's names were written out for this search path. */
	new->definition_view = definition_view_create(
		new->store, new->owner, new->source, reshape->columns->names, reshape->columns->filter);
	role_restore(saved);
	check_columns_are_stored(new);
	lock_briefly(monitor_views(new), AccessExclusiveLock);
	definition_view_move_monitors(new);
}

/* The bounds of a relation that is still there give narrower windows than its old ones can. */
static void
reshape_relations(const Reshape *reshape)
{
	const Stream *new = &reshape->new;
	bool has_chunks = is_hypertable(new->source);

	relations_renumber(reshape->old, new);
	foreach_ptr (const SourceRelation, table,
				 has_chunks ? hypertable_relations(new) : source_relations(new))
		if (table->coverage == COVERAGE_FOLLOWED && !range_is_empty(table->windows))
			relation_set_windows(new, table->relation,
								 has_chunks
									 ? table->bounds
									 : kind_of(table->relation)->windows(new, table->relation));
}

/* A new leaf that reaches into expired time could only be read as doubtful, unless it has detail.
 */
static int64
first_to_convert(const Reshape *reshape)
{
	const Stream *new = &reshape->new;
	WindowRange first = stream_leaf(new, new->expired_before);

	if (stream_window_start(new, first.first) < new->retained_from &&
		first.first < new->detail_from)
		return leaves_in_shape(new, first, reshape->old).end;
	return BEFORE_ALL_WINDOWS;
}

/* Writers wait for this part, and so does DDL that adds to the source. */
static void
save_shape(Reshape *reshape)
{
	const Stream *old = reshape->old;
	Stream *new = &reshape->new;
	Backfill backfill = {.task = TASK_RESHAPE, .lacks_triggers = stream_lacks_triggers(old)};

	PushActiveSnapshot(GetLatestSnapshot());
	if (OidIsValid(new->source) && new->unit_window != old->unit_window)
		reshape_relations(reshape);
	stream_save_shape(new, reshape->shape->unit_window, &reshape->to_old,
					  OidIsValid(old->source) ? old->sealed_before : AFTER_ALL_WINDOWS,
					  first_to_convert(reshape));
	if (OidIsValid(new->source))
		invalidations_append(new, windows_from(stream_unsealed_from(new)), NULL, 0);
	backfill_delete(new);
	backfill_save(new, &backfill);

	stream_cache_invalidate(old);
	if (reshape->columns != NULL)
		definition_view_supersede(old->definition_view, new);
	PopActiveSnapshot();
}

/* Between attempts the stream is not locked, so its maintenance goes on. */
static void
attempt_switch(void *argument)
{
	Reshape *reshape = argument;
	Stream	*old = reshape->old = stream_lock(reshape->asked, STREAM_MAINTAIN_LOCK);
	List	*view = list_make1_oid(old->definition_view);
	LOCKMODE mode;

	stream_check_owner(old);
	PushActiveSnapshot(GetLatestSnapshot());
	/* Windows whose chunks a retention policy has dropped could not be read again. */
	if (windows_awaiting_seal(old).range_count > 0)
		settle_stream(old);
	reshape->sealed = stream_window_start(old, old->sealed_before);
	reshape->loosened = 0;
	if (plan_reshape(reshape))
	{
		mode = reshape->columns != NULL ? AccessExclusiveLock : STREAM_DEFINE_LOCK;
		progress_report(old, TASK_RESHAPE, TASK_WAITING, 0, 0);
		await_lockers(reshape->columns != NULL ? list_concat(monitor_views(old), view) : view,
					  mode);

		if (seal_for_both(reshape) > old->sealed_before)
		{
			seal_stream(old, seal_for_both(reshape));
			move_horizons(reshape);
		}
		reshape->new.store = new_object_id();
		foreach_ptr (Monitor, monitor, stream_monitors(old))
			reshape_monitor(reshape, monitor);
		if (reshape->columns != NULL)
			replace_definition_view(reshape);

		lock_briefly(view, mode);
		save_shape(reshape);
	}
	PopActiveSnapshot();
}

void
switch_shape(const Stream *stream, const Shape *shape)
{
	Reshape		reshape = {.asked = stream, .shape = shape};
	TimestampTz sealed;

	flush_captured(stream);
	attempt_until_locked(attempt_switch, &reshape);

	sealed = stream_window_start(reshape.old, reshape.old->sealed_before);
	if (sealed > reshape.sealed)
		ereport(NOTICE,
				errmsg("stream \"%s\" is now sealed before %s", stream->name,
					   timestamptz_to_str(sealed)),
				errdetail("Windows are sealed whole, and the seal lay within a new one."));
	if (reshape.loosened > 0)
		ereport(NOTICE, errmsg_plural("the bound of %d monitor was raised to the new epsilon",
									  "the bounds of %d monitors were raised to the new epsilon",
									  reshape.loosened, reshape.loosened));
}
