#include "agent/runtime/go/bucket_table.h"

enum { LISTED_IN_STEP = 64 };

/* The process may have begun another program, of which the agent has yet to hear. */
static bool is_same_run(GoBucketTable *table)
{
	GoBucket bucket;

	if (table->profile.memory.failed || !table->entries->len)
		return !table->profile.memory.failed;
	const GoEntry *known = go_bucket_table_at(table, 0);

	return go_bucket_read(&table->profile.memory, known->address, &bucket) &&
	       bucket.stack_hash == known->stack_hash && bucket.size == known->size;
}

static GoTableState begin(GoBucketTable *table)
{
	uint64_t head =
		process_memory_word(&table->profile.memory, table->profile.variables.buckets);

	if (!is_same_run(table))
		return GO_TABLE_UNREADABLE;
	table->listed = table->head;
	table->unlisted = table->head = head;
	table->counted = 0;
	table->is_reading = true;
	return GO_TABLE_PARTIAL;
}

static GoTableState list_some(GoBucketTable *table)
{
	GoBucket bucket;

	for (size_t i = 0; i < LISTED_IN_STEP && table->unlisted != table->listed; i++) {
		if (table->entries->len == GO_MAX_BUCKETS)
			return GO_TABLE_FULL;
		if (!go_bucket_read(&table->profile.memory, table->unlisted, &bucket))
			return is_same_run(table) ? GO_TABLE_MALFORMED : GO_TABLE_UNREADABLE;
		GoEntry entry = { .address = table->unlisted,
			          .size = bucket.size,
			          .stack_hash = bucket.stack_hash,
			          .depth = bucket.depth,
			          .is_new = table->has_read };

		g_array_append_val(table->entries, entry);
		table->unlisted = bucket.next;
	}
	return GO_TABLE_PARTIAL;
}

static GoTableState count_some(GoBucketTable *table)
{
	size_t count = MIN(table->entries->len - table->counted, GO_MAX_COUNTED);
	GoEntry *first = go_bucket_table_at(table, table->counted);
	uint64_t addresses[GO_MAX_COUNTED] = { 0 };
	GoCounts counts[GO_MAX_COUNTED];

	for (size_t i = 0; i < count; i++) {
		addresses[i] = go_bucket_counts_address(first[i].address, first[i].depth);
		counts[i] = first[i].counts;
	}
	go_profile_count(&table->profile, addresses, count, counts);
	if (!is_same_run(table))
		return GO_TABLE_UNREADABLE;
	for (size_t i = 0; i < count; i++)
		first[i].counts = counts[i];
	table->counted += count;
	return GO_TABLE_PARTIAL;
}

GoTableState go_bucket_table_step(GoBucketTable *table)
{
	table->profile.memory.failed = false;
	if (!table->is_reading)
		return begin(table);
	if (table->unlisted != table->listed)
		return list_some(table);
	if (table->counted < table->entries->len)
		return count_some(table);
	table->is_reading = false;
	table->has_read = true;
	return GO_TABLE_WHOLE;
}
