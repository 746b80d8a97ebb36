#include "agent/runtime/process_states.h"

typedef struct {
	uint64_t image;
	GDestroyNotify clear;
	max_align_t state[];
} Entry;

struct ProcessStates {
	size_t size;
	GDestroyNotify clear;
	GHashTable *entries; /* by PID */
};

static void entry_free(void *pointer)
{
	Entry *entry = pointer;

	if (entry->clear)
		entry->clear(entry->state);
	g_free(entry);
}

ProcessStates *process_states_new(size_t size, GDestroyNotify clear)
{
	ProcessStates states = { size, clear, g_hash_table_new_full(NULL, NULL, NULL, entry_free) };

	return g_memdup2(&states, sizeof states);
}

void process_states_free(ProcessStates *states)
{
	if (!states)
		return;
	g_hash_table_unref(states->entries);
	g_free(states);
}

void *process_states_find(const ProcessStates *states, const Process *process)
{
	Entry *entry = g_hash_table_lookup(states->entries, GINT_TO_POINTER(process->pid));

	return entry && entry->image == process->image ? entry->state : NULL;
}

void *process_states_get(ProcessStates *states, const Process *process)
{
	void *state = process_states_find(states, process);

	if (state)
		return state;
	Entry *entry = g_malloc0(sizeof *entry + states->size);

	entry->image = process->image;
	entry->clear = states->clear;
	g_hash_table_insert(states->entries, GINT_TO_POINTER(process->pid), entry);
	return entry->state;
}

static gboolean is_forgotten(void *pid, G_GNUC_UNUSED void *entry, void *processes)
{
	return !process_table_find(processes, GPOINTER_TO_INT(pid));
}

void process_states_sweep(ProcessStates *states, const ProcessTable *processes)
{
	g_hash_table_foreach_remove(states->entries, is_forgotten, (void *)processes);
}
