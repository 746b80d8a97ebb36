#include "converter/import/stk/thread_names.h"

struct StkThreadNames {
	Interner threads; /* without their names */
	GArray *names;    /* of StringId, by their ids there */
};

StkThreadNames *stk_thread_names_new(void)
{
	StkThreadNames *names = g_new(StkThreadNames, 1);

	interner_init(&names->threads, sizeof(Thread));
	names->names = g_array_new(FALSE, TRUE, sizeof(StringId));
	return names;
}

void stk_thread_names_free(StkThreadNames *names)
{
	if (!names)
		return;
	interner_clear(&names->threads);
	g_array_unref(names->names);
	g_free(names);
}

static Thread without_name(Thread thread)
{
	thread.name = 0;
	return thread;
}

void stk_thread_names_note(StkThreadNames *names, Thread thread)
{
	Thread key = without_name(thread);
	uint32_t id = interner_add(&names->threads, &key, NULL);

	g_array_set_size(names->names, names->threads.count + 1);
	g_array_index(names->names, StringId, id) = thread.name;
}

bool stk_thread_names_apply(const StkThreadNames *names, Thread *thread)
{
	Thread key = without_name(*thread);
	uint32_t id = names->threads.count ? interner_find(&names->threads, &key) : 0;

	if (!id || thread->name == g_array_index(names->names, StringId, id))
		return false;
	thread->name = g_array_index(names->names, StringId, id);
	return true;
}
