/* Appending to a queue, and scanning it past its dead rows. */
#include "postgres.h"

#include "access/xact.h"
#include "common/pg_prng.h"
#include "miscadmin.h"

#include "api/arguments.h"
#include "stream/store/queue.h"

/*
 * An id is negative, and then has the low bits of its transaction, a coarse clock and a counter.
 * One that is not, as next_row_id() and version 0.1.0 make them, is never skipped.
 */
#define TRANSACTION_BITS 31
#define TICK_BITS 14
#define COUNTER_BITS 18
#define TICK (16 * USECS_PER_SEC)

#define PID_BITS 22

/* A burst of ids, or another server's clock, can run ahead of this one. */
#define CLOCK_SLACK (10 * USECS_PER_MINUTE)

/* Stepping over this many entries of the index costs about as much as a seek. */
#define STEPS_PER_SEEK 32

#define LOW_BITS(number, bits) ((number) & ((INT64_C(1) << (bits)) - 1))

enum
{
	DRAINED_NEGATED_XMAX = 2, /* so that the newest comes before the dead ones */
};

/* The clock above the process id. A sequence would change the writer's lastval(). */
int64
next_row_id(void)
{
	static int64 tick = 0;
	int64		 now = GetCurrentTimestamp();

	tick = Max(tick + 1, now);
	return (int64) (((uint64) tick << PID_BITS ^ (uint64) MyProcPid) & PG_INT64_MAX);
}

static int64
first_id_of(int64 transaction)
{
	return PG_INT64_MIN + (LOW_BITS(transaction, TRANSACTION_BITS) << (TICK_BITS + COUNTER_BITS));
}

/* The counter starts anywhere, since a dump may have brought another server's ids. */
static int64
next_queue_id(void)
{
	static TransactionId counted = InvalidTransactionId;
	static int64		 counter;
	static int64		 ids_left;
	TransactionId		 own = GetTopTransactionId();

	if (own != counted)
	{
		counted = own;
		counter = pg_prng_uint32(&pg_global_prng_state);
		ids_left = 1 << COUNTER_BITS;
	}
	if (--ids_left < 0)
		return next_row_id();
	return first_id_of(own) + (LOW_BITS(GetCurrentTimestamp() / TICK, TICK_BITS) << COUNTER_BITS) +
		   LOW_BITS(++counter, COUNTER_BITS);
}

TimestampTz
queue_row_time(int64 id, TimestampTz now)
{
	TimestampTz latest = now + CLOCK_SLACK;

	if (id >= 0)
		return latest - LOW_BITS(latest - (id >> PID_BITS), 63 - PID_BITS);
	return (latest / TICK - LOW_BITS(latest / TICK - (id >> COUNTER_BITS), TICK_BITS) + 1) * TICK;
}

void
queue_append(StoreTable table, const Stream *stream, int64 *numbers, const void *payload)
{
	numbers[QUEUE_ID] = next_queue_id();
	table_append(table, numbers, payload);
	serializable_after_write(stream);
}

/* The ids that may still be alive: pairs of a first and a last, in order, up to PG_INT64_MAX. */
typedef struct LiveIds
{
	const int64 *bounds;
	int			 count;
} LiveIds;

static const int64 all_ids[] = {PG_INT64_MIN, PG_INT64_MAX};

static int64
next_transaction(void)
{
	return (int64) U64FromFullTransactionId(ReadNextFullTransactionId());
}

/* Once the ids have come round, the record says nothing of new rows. */
static LiveIds
read_drained(StoreTable table, int64 store)
{
	LiveIds		live = {all_ids, lengthof(all_ids)};
	TableCursor cursor;

	if (extension_awaits_update())
		return live;
	cursor = cursor_open(DRAINED_TABLE, (int64[]){store, table, PG_INT64_MIN}, 3);
	if (cursor_next(&cursor) && -cursor.numbers[DRAINED_NEGATED_XMAX] >> TRANSACTION_BITS ==
									next_transaction() >> TRANSACTION_BITS)
		live.bounds = int8_elements(DatumGetArrayTypePCopy(PointerGetDatum(cursor.stored)),
									"live_ids", &live.count);
	cursor_close(&cursor);
	if (live.count == 0 || live.count % 2 != 0 || live.bounds[live.count - 1] != PG_INT64_MAX)
		return (LiveIds){all_ids, lengthof(all_ids)};
	return live;
}

/* A snapshot does not list its own transaction, which may yet append more. */
static void
record_drained(StoreTable table, int64 store, Snapshot snapshot)
{
	int64		   next = next_transaction();
	int64		   xmax = next - (uint32) ((TransactionId) next - snapshot->xmax);
	TransactionId  limit = LOW_BITS(xmax, TRANSACTION_BITS);
	TransactionId *open = palloc(sizeof(TransactionId) * (snapshot->xcnt + 2));
	Datum		  *bounds = palloc(sizeof(Datum) * 2 * (snapshot->xcnt + 2));
	uint32		   open_count = 0;
	int			   count = 0;

	for (; open_count <= snapshot->xcnt; open_count++)
		open[open_count] =
			Min(limit, LOW_BITS(open_count < snapshot->xcnt ? snapshot->xip[open_count]
															: GetTopTransactionId(),
								TRANSACTION_BITS));
	open[open_count++] = limit;
	qsort(open, open_count, sizeof(TransactionId), xidComparator);
	for (uint32 i = 0; i < open_count; i++)
	{
		if (i == 0 || open[i] - open[i - 1] > STEPS_PER_SEEK)
		{
			bounds[count] = Int64GetDatum(first_id_of(open[i]));
			count += 2;
		}
		bounds[count - 1] =
			Int64GetDatum(open[i] == limit ? PG_INT64_MAX : first_id_of((int64) open[i] + 1) - 1);
	}

	table_delete_from(DRAINED_TABLE, (int64[]){store, table, PG_INT64_MIN}, 3);
	table_append(
		DRAINED_TABLE, (int64[]){store, table, -xmax},
		construct_array(bounds, count, INT8OID, sizeof(int64), FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
}

/*
 * A scan walks the index until a window has many dead entries. It then probes that window for each
 * range of live ids, and some of the next windows too: twice as many each time that the walk is
 * stopped again at once.
 */
typedef struct QueueScan
{
	StoreTable	table;
	int64		store;
	int64		last_window;
	TableCursor cursor;
	LiveIds		live; /* read once a row turns out dead */

	int64 window; /* being walked or probed */
	int	  steps;  /* over its dead entries */
	int	  range;  /* the position in "live" of the probe, or WALKING */
	int64 walked_from;
	int64 reach;
	int64 probes_left;
} QueueScan;

#define WALKING (-1)

static void
walk_from(QueueScan *scan, int64 window)
{
	scan->range = WALKING;
	scan->walked_from = window;
	cursor_seek_range(&scan->cursor, (int64[]){scan->store, window}, QUEUE_WINDOW + 1,
					  scan->last_window);
}

static void
probe(QueueScan *scan, int range)
{
	scan->range = range;
	cursor_seek_range(&scan->cursor, (int64[]){scan->store, scan->window, scan->live.bounds[range]},
					  QUEUE_ID + 1, scan->live.bounds[range + 1]);
}

static QueueScan
scan_begin(StoreTable table, int64 store, WindowRange keys)
{
	QueueScan scan = {.table = table,
					  .store = store,
					  .last_window = keys.end - 1,
					  .cursor = cursor_open_keys(table, store, QUEUE_ID + 2)};

	walk_from(&scan, keys.first);
	return scan;
}

static bool
next_entry(QueueScan *scan)
{
	while (!cursor_next_key(&scan->cursor))
	{
		if (scan->range == WALKING)
			return false;
		if (scan->range + 2 < scan->live.count)
			probe(scan, scan->range + 2);
		else if (scan->window++ == scan->last_window)
			return false;
		else if (scan->probes_left-- > 0)
			probe(scan, 0);
		else
			walk_from(scan, scan->window);
	}
	return true;
}

/* The range is the next after the entry. */
static void
step_over(QueueScan *scan, int64 window, int range)
{
	scan->steps = window == scan->window ? scan->steps + 1 : 1;
	scan->window = window;
	if (scan->steps < STEPS_PER_SEEK)
		return;
	scan->steps = 0;
	scan->reach = window == scan->walked_from ? 2 * scan->reach + 1 : 0;
	scan->probes_left = scan->reach;
	probe(scan, range);
}

static bool
scan_next(QueueScan *scan)
{
	const int64 *row = scan->cursor.numbers;

	while (next_entry(scan))
	{
		int range = 0;

		while (range < scan->live.count && scan->live.bounds[range + 1] < row[QUEUE_ID])
			range += 2;
		if (range < scan->live.count && scan->live.bounds[range] > row[QUEUE_ID])
			step_over(scan, row[QUEUE_WINDOW], range);
		else if (cursor_fetch(&scan->cursor))
			return true;
		else if (scan->live.count == 0)
			scan->live = read_drained(scan->table, scan->store);
	}
	return false;
}

void
queue_read(StoreTable table, const Stream *stream, WindowRange keys, QueueVisitor visit,
		   void *context)
{
	QueueScan scan;

	serializable_before_read(stream);
	scan = scan_begin(table, stream->store, keys);
	while (scan_next(&scan) && visit(context, &scan.cursor))
		;
	cursor_close(&scan.cursor);
}

void
queue_take(StoreTable table, const Stream *stream, QueueVisitor visit, void *context)
{
	QueueScan scan = scan_begin(table, stream->store, WHOLE_QUEUE);
	bool	  had_rows = false;

	for (; scan_next(&scan); had_rows = true)
	{
		if (visit != NULL)
			visit(context, &scan.cursor);
		cursor_delete(&scan.cursor);
	}

	/* A restore may still bring rows, with the transactions of another server in their ids. */
	if (had_rows && !extension_awaits_update() && !restore_is_running())
		record_drained(table, stream->store, scan.cursor.snapshot);
	cursor_close(&scan.cursor);
}
