#include "agent/source/tasks/task_ledger.h"

#include "agent/source/kept_sample.h"

enum { MAX_KEY_BYTES = 2 << 20 }; /* of all entries, which take about three times that */

typedef struct {
	GString *key;
	KeptSample sample;
	uint64_t weight;
	int64_t time_ns;
} Entry;

struct TaskLedger {
	TraceWriter *writer;
	ModuleTable *modules;
	GHashTable *by_key;
	GPtrArray *entries; /* in the order of their coming */
	size_t key_bytes;
	GString *key;
};

static void entry_free(void *pointer)
{
	Entry *entry = pointer;

	g_string_free(entry->key, TRUE);
	kept_sample_clear(&entry->sample);
	g_free(entry);
}

TaskLedger *task_ledger_new(TraceWriter *writer, ModuleTable *modules)
{
	TaskLedger ledger = {
		.writer = writer,
		.modules = modules,
		.by_key = g_hash_table_new((GHashFunc)g_string_hash, (GEqualFunc)g_string_equal),
		.entries = g_ptr_array_new_with_free_func(entry_free),
		.key = g_string_new(NULL),
	};

	return g_memdup2(&ledger, sizeof ledger);
}

void task_ledger_free(TaskLedger *ledger)
{
	if (!ledger)
		return;
	g_hash_table_unref(ledger->by_key);
	g_ptr_array_unref(ledger->entries);
	g_string_free(ledger->key, TRUE);
	g_free(ledger);
}

static void spell_key(GString *key, const SampleToWrite *sample)
{
	uint32_t facts[] = { sample->thread.pid, sample->end, sample->frame_count };

	g_string_truncate(key, 0);
	g_string_append_len(key, (const char *)facts, sizeof facts);
	g_string_append_len(key, (const char *)sample->frames,
	                    (gssize)(sample->frame_count * sizeof *sample->frames));
	for (const char *const *label = sample->thread.labels; label && *label; label++)
		g_string_append_len(key, *label, (gssize)strlen(*label) + 1);
}

void task_ledger_add(TaskLedger *ledger, const SampleToWrite *sample)
{
	spell_key(ledger->key, sample);
	Entry *entry = g_hash_table_lookup(ledger->by_key, ledger->key);

	if (!entry) {
		if (ledger->key_bytes >= MAX_KEY_BYTES)
			task_ledger_write(ledger);
		entry = g_new0(Entry, 1);
		entry->key = g_string_new_len(ledger->key->str, (gssize)ledger->key->len);
		kept_sample_set(&entry->sample, ledger->modules, sample);
		g_hash_table_insert(ledger->by_key, entry->key, entry);
		g_ptr_array_add(ledger->entries, entry);
		ledger->key_bytes += entry->key->len + sizeof *entry;
	}
	entry->weight += sample->weight;
	entry->time_ns = sample->time_ns;
}

void task_ledger_write(TaskLedger *ledger)
{
	for (guint i = 0; i < ledger->entries->len; i++) {
		const Entry *entry = ledger->entries->pdata[i];

		kept_sample_write(&entry->sample, ledger->writer, SAMPLE_TASK_WAIT, entry->time_ns,
		                  entry->weight);
	}
	g_hash_table_remove_all(ledger->by_key);
	g_ptr_array_set_size(ledger->entries, 0);
	ledger->key_bytes = 0;
}
