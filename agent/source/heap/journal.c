#include "agent/source/heap/journal.h"

#include "agent/source/inventory.h"

/* Beyond this many, they do not wait for the end of the block. */
enum { POSTED_AT_ONCE = 512 };

typedef struct {
	HeapStack *stack; /* NULL for an unmapping */
	uint32_t slot;
	int64_t time_ns;
	struct heap_unmapping unmapping;
} Entry;

Journal journal_new(const JournalHost *host)
{
	return (Journal){ host, NULL, ledger_new(host->books),
		          g_array_new(FALSE, FALSE, sizeof(Entry)) };
}

static void discard(const Journal *journal, const Entry *entry)
{
	if (!entry->stack)
		return;
	heap_stacks_release(&journal->host->books->stacks, entry->stack);
	books_empty(journal->host->books, entry->slot);
}

void journal_clear(Journal *journal)
{
	for (guint i = 0; i < journal->entries->len; i++)
		discard(journal, &g_array_index(journal->entries, Entry, i));
	g_array_unref(journal->entries);
	ledger_free(journal->ledger);
	if (journal->watch)
		keeper_drop(journal->host->keeper, journal->watch);
}

static void add(Journal *journal, const Entry *entry)
{
	g_array_append_vals(journal->entries, entry, 1);
	if (journal->entries->len % POSTED_AT_ONCE == 0)
		journal_post(journal);
}

void journal_add_allocation(Journal *journal, uint32_t slot, const SampleToWrite *sample)
{
	add(journal, &(Entry){ heap_stacks_acquire(&journal->host->books->stacks, sample), slot,
	                       .time_ns = sample->time_ns });
}

void journal_add_unmapping(Journal *journal, const struct heap_unmapping *unmapping)
{
	add(journal, &(Entry){ .unmapping = *unmapping });
}

static bool post_allocation(Journal *journal, const Entry *entry)
{
	const JournalHost *host = journal->host;
	const struct heap_object *object = &host->books->slots[entry->slot];
	double scale = keeper_scale(host->keeper, journal->watch, object->window);
	double count = MAX(scale * object->weight / WEIGHT_UNIT, 1) *
	               MAX((double)object->interval / (double)object->size, 1);

	if (scale < 0)
		discard(journal, entry);
	if (scale <= 0)
		return scale < 0;
	allocation_write(host->writer, &entry->stack->sample, entry->time_ns,
	                 count * (double)object->size, count);
	ledger_add(journal->ledger, entry->slot, entry->stack, entry->time_ns, count);
	return true;
}

void journal_post(Journal *journal)
{
	guint done = 0;

	for (; done < journal->entries->len; done++) {
		const Entry *entry = &g_array_index(journal->entries, Entry, done);

		if (!entry->stack)
			ledger_unmap(journal->ledger, entry->unmapping.address,
			             entry->unmapping.size);
		else if (!post_allocation(journal, entry))
			break;
	}
	g_array_remove_range(journal->entries, 0, done);
}
