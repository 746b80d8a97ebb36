#include "converter/source/source_text.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { MAX_SIZE = 64 << 20, MAX_LINE_CHARACTERS = 400, TAB_WIDTH = 8 };

/* It ends with a zero byte, and has no other. */
static const char *characters_of(const SourceText *text)
{
	return g_bytes_get_data(text->bytes, NULL);
}

static uint32_t start_of(const SourceText *text, uint32_t number)
{
	return g_array_index(text->starts, uint32_t, number - 1);
}

static GArray *find_starts(const char *all, uint32_t size)
{
	GArray *starts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	char line_end = strchr(all, '\n') ? '\n' : '\r';
	uint32_t at = g_str_has_prefix(all, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;

	for (; at < size; at = strchrnul(all + at, line_end) - all + 1)
		g_array_append_val(starts, at);
	return g_array_append_val(starts, size);
}

static bool check_is_text(const char *all, size_t size, const char *path, GError **error)
{
	if (g_str_has_prefix(all, "\xff\xfe") || g_str_has_prefix(all, "\xfe\xff"))
		return fail(error, ERROR_UNSUPPORTED, "%s is UTF-16 text, so save it as UTF-8",
		            path);
	return strlen(all) == size || fail(error, ERROR_UNSUPPORTED, "%s is not text", path);
}

SourceText *source_text_read(int fd, const char *path, GError **error)
{
	struct stat status;

	if (fstat(fd, &status) < 0) {
		error_set_from_errno(error, "cannot read %s", path);
		return NULL;
	}
	if (status.st_size > MAX_SIZE) {
		g_set_error(error, STACKTAP_ERROR, ERROR_LIMIT, "%s is larger than 64 MiB", path);
		return NULL;
	}
	size_t size = status.st_size;
	g_autofree char *all = g_malloc0(size + 1);

	if (!(fd_read_at(fd, all, size, 0) || fail_errno(error, "cannot read %s", path)) ||
	    !check_is_text(all, size, path, error))
		return NULL;
	SourceText *text = g_new(SourceText, 1);

	text->path = g_strdup(path);
	text->changed_ns = file_time_ns(status.st_mtim);
	text->starts = find_starts(all, size);
	text->bytes = g_bytes_new_take(g_steal_pointer(&all), size);
	return text;
}

void source_text_free(SourceText *text)
{
	if (!text)
		return;
	g_free(text->path);
	g_bytes_unref(text->bytes);
	g_array_unref(text->starts);
	g_free(text);
}

char *source_text_line(const SourceText *text, uint32_t number)
{
	if (number < 1 || number > source_text_line_count(text))
		return NULL;
	uint32_t start = start_of(text, number), size = start_of(text, number + 1) - start;
	/* Enough for one character more than is shown, however long they are. */
	g_autofree char *valid = g_utf8_make_valid(characters_of(text) + start,
	                                           MIN(size, 4 * (MAX_LINE_CHARACTERS + 1)));
	g_autoptr(GString) line = g_string_new(NULL);
	const char *at = g_strchomp(valid);

	for (int count = 0, column = 0; *at && count < MAX_LINE_CHARACTERS; count++) {
		int width = *at == '\t' ? TAB_WIDTH - column % TAB_WIDTH : text_columns_at(at);

		if (*at == '\t')
			g_string_append_printf(line, "%*s", width, "");
		else
			g_string_append_unichar(line, g_utf8_get_char(at));
		column += width;
		at = g_utf8_next_char(at);
	}
	return text_printable(g_string_append(line, *at ? "…" : "")->str);
}

bool source_text_has_checksum(const SourceText *text, const char *md5)
{
	g_autofree char *stored = g_compute_checksum_for_bytes(G_CHECKSUM_MD5, text->bytes);

	if (g_str_equal(stored, md5))
		return true;
	g_auto(GStrv) lines = g_strsplit(characters_of(text) + start_of(text, 1), "\r\n", 0);
	g_autofree char *joined = g_strjoinv("\n", lines);
	g_autofree char *plain = g_compute_checksum_for_string(G_CHECKSUM_MD5, joined, -1);

	return g_str_equal(plain, md5);
}

static bool is_in_word(char letter)
{
	return g_ascii_isalnum(letter) || letter == '_';
}

uint32_t source_text_find_word(const SourceText *text, const char *word, uint32_t from)
{
	const char *all = characters_of(text);
	size_t length = strlen(word);

	if (from > source_text_line_count(text))
		return 0;
	for (const char *at = all + start_of(text, from); (at = strstr(at, word)); at += length) {
		if ((at > all && is_in_word(at[-1])) || is_in_word(at[length]))
			continue;
		while (all + start_of(text, from + 1) <= at)
			from++;
		return from;
	}
	return 0;
}
