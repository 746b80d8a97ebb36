#include "converter/commands/mapped_files.h"

#include <glib.h>
#include <stdint.h>

char *mapped_file_path_at(const void *address)
{
	static const char folder[] = "/proc/self/map_files";
	g_autoptr(GDir) links = g_dir_open(folder, 0, NULL);

	for (const char *range; links && (range = g_dir_read_name(links));) {
		char *dash;
		uint64_t start = g_ascii_strtoull(range, &dash, 16);
		uint64_t end = g_ascii_strtoull(dash + 1, NULL, 16);

		if (start <= (uintptr_t)address && (uintptr_t)address < end) {
			g_autofree char *link = g_build_filename(folder, range, NULL);

			return g_file_read_link(link, NULL);
		}
	}
	return NULL;
}
