#include "common/base/mappings.h"

enum { START, END, OFFSET };

static uint64_t *numbers_at(GArray *mappings, guint index)
{
	return (uint64_t *)(mappings->data + (size_t)index * g_array_get_element_size(mappings));
}

guint mappings_first_ending_after(GArray *mappings, uint64_t address)
{
	const uint64_t *numbers = (const uint64_t *)mappings->data;
	size_t stride = g_array_get_element_size(mappings) / sizeof *numbers;
	guint low = 0, high = mappings->len;

	while (low < high) {
		guint middle = (low + high) / 2;

		if (numbers[middle * stride + END] <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void *mappings_find(GArray *mappings, uint64_t address)
{
	guint index = mappings_first_ending_after(mappings, address);
	uint64_t *found = index < mappings->len ? numbers_at(mappings, index) : NULL;

	return found && found[START] <= address ? found : NULL;
}

guint mappings_split_at(GArray *mappings, uint64_t address)
{
	guint index = mappings_first_ending_after(mappings, address);

	if (index == mappings->len || numbers_at(mappings, index)[START] >= address)
		return index;
	g_autofree uint64_t *upper =
		g_memdup2(numbers_at(mappings, index), g_array_get_element_size(mappings));

	upper[OFFSET] += address - upper[START];
	upper[START] = address;
	numbers_at(mappings, index)[END] = address;
	g_array_insert_vals(mappings, index + 1, upper, 1);
	return index + 1;
}
