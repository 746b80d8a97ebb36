/*
 * Prints where probes go in functions, a line for each place.
 * usage: probe_places FILE NAME:ARGUMENTS[:stores]...
 */
#include <inttypes.h>
#include <stdio.h>

#include "agent/probe/places.h"

static void print_places(const ElfImage *image, const char *request)
{
	g_auto(GStrv) parts = g_strsplit(request, ":", 3);
	g_autoptr(GArray) exits = g_array_new(FALSE, FALSE, sizeof(ExitPlace));
	uint64_t address = symbol_address_by_name(image, parts[0]);
	EntryPlace entry;

	if (!address || !find_entry_place(image, address, g_ascii_digit_value(*parts[1]), &entry))
		return;
	printf("%s entry %" PRIx64 " %d %d %d %d %d\n", parts[0], entry.offset, entry.is_emulated,
	       entry.sp_height, entry.arguments[0], entry.arguments[1], entry.arguments[2]);
	if (!find_exit_places(image, address, parts[2] ? RESULT_IN_MEMORY : RESULT_IN_REGISTER,
	                      exits))
		printf("%s open 0 0 0 0 0 0\n", parts[0]);
	for (guint i = 0; i < exits->len; i++) {
		const ExitPlace *exit = &g_array_index(exits, ExitPlace, i);

		printf("%s exit %" PRIx64 " %d %d %d %d 0\n", parts[0], exit->offset,
		       exit->is_emulated, exit->sp_height, exit->result, exit->condition);
	}
}

int main(int argc, char **argv)
{
	g_autoptr(ElfImage) image = argc > 1 ? elf_image_open(argv[1], NULL) : NULL;

	for (int i = 2; image && i < argc; i++)
		print_places(image, argv[i]);
	return !image;
}
