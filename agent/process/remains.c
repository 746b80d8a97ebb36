#include "agent/process/remains.h"

#include <glib.h>
#include <string.h>

typedef struct {
	uint64_t address;
	size_t size;
	uint8_t bytes[];
} Piece;

struct Remains {
	int64_t time_ns;
	GPtrArray *pieces; /* the kernel bounds them */
};

void remains_add(Remains **remains, int64_t time_ns, uint64_t address, const void *bytes,
                 size_t size)
{
	Piece *piece = g_malloc(sizeof *piece + size);

	if (!*remains || (*remains)->time_ns != time_ns) {
		remains_free(*remains);
		*remains = g_new(Remains, 1);
		**remains = (Remains){ time_ns, g_ptr_array_new_with_free_func(g_free) };
	}
	*piece = (Piece){ address, size };
	memcpy(piece->bytes, bytes, size);
	g_ptr_array_add((*remains)->pieces, piece);
}

void remains_free(Remains *remains)
{
	if (!remains)
		return;
	g_ptr_array_unref(remains->pieces);
	g_free(remains);
}

bool remains_read(const Remains *remains, uint64_t address, void *to, size_t size)
{
	for (guint i = 0; remains && i < remains->pieces->len; i++) {
		const Piece *piece = remains->pieces->pdata[i];
		uint64_t offset = address - piece->address;

		if (offset <= piece->size && size <= piece->size - offset) {
			memcpy(to, piece->bytes + offset, size);
			return true;
		}
	}
	return false;
}
