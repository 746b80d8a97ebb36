#include "common/elf/go_window.h"

enum { MAX_TEXT_SIZE = 4096 };

Cursor go_window_at(GoWindow *window, uint64_t address, size_t least)
{
	uint64_t skipped = address - window->address;

	if (skipped > window->size || window->size - skipped < least) {
		window->address = address;
		window->size = elf_image_read_loaded(window->image, address, window->bytes,
		                                     sizeof window->bytes);
		skipped = 0;
	}
	return cursor_over(window->bytes + skipped, window->size - skipped);
}

uint32_t go_window_u32(GoWindow *window, uint64_t address)
{
	Cursor number = go_window_at(window, address, sizeof(uint32_t));

	return cursor_u32(&number);
}

char *go_window_text(GoWindow *window, uint64_t address)
{
	g_autoptr(GString) text = g_string_new(NULL);

	while (text->len < MAX_TEXT_SIZE) {
		Cursor part = go_window_at(window, address + text->len, 1);
		size_t length = strnlen((const char *)part.data, part.size);

		if (!part.size)
			return NULL;
		g_string_append_len(text, (const char *)part.data, (gssize)length);
		if (length < part.size)
			break;
	}
	return g_strndup(text->str, MIN(text->len, MAX_TEXT_SIZE));
}
