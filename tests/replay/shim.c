#include "tests/replay/shim.h"

#include <errno.h>
#include <glib.h>

Shim shim;

typedef struct {
	size_t value_size;
	size_t count;
	char *values;
} Array;

/* The first pointer of a map's definition is otherwise unused. */
static Array *array_of(const void *map)
{
	void *array;

	memcpy(&array, map, sizeof array);
	return array;
}

void *shim_array_init(void *map, size_t value_size, size_t count)
{
	Array array = { value_size, count, g_malloc0_n(count, value_size) };
	void *kept = g_memdup2(&array, sizeof array);

	memcpy(map, &kept, sizeof kept);
	return array.values;
}

void shim_array_clear(void *map)
{
	g_free(array_of(map)->values);
	g_free(array_of(map));
	memset(map, 0, sizeof(void *));
}

void *shim_array_at(void *map, uint32_t index)
{
	const Array *array = array_of(map);

	shim_pause();
	return index < array->count ? array->values + index * array->value_size : NULL;
}

void shim_pause(void)
{
	if (shim.meddler.pause)
		shim.meddler.pause(shim.meddler.context);
}

void shim_read_kernel(void *to, size_t size, const void *from)
{
	if (from)
		memcpy(to, from, size);
	else
		memset(to, 0, size);
}

long shim_read_user(void *to, size_t size, const void *from, const void *task)
{
	/* Otherwise it would read some other process. */
	g_assert(task == shim.sleeper);
	if (snapshot_read(shim.snapshot, (uintptr_t)from, to, size))
		return 0;
	memset(to, 0, size);
	return -EFAULT;
}
