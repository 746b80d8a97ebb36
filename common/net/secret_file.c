#include "common/net/secret_file.h"

#include <stdio.h>
#include <sys/stat.h>

#include "common/base/error.h"
#include "common/base/log.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { MAX_SIZE = 16 << 10 };

/* It may be a pipe, so that a secret need never be on a disk. */
static bool read_text(const char *path, char *text, GError **error)
{
	FILE *file = fopen(path, "re");
	struct stat status;

	if (!file)
		return fail_errno(error, "cannot read %s", path);
	size_t size = fread(text, 1, MAX_SIZE + 1, file);
	bool was_read = (!ferror(file) && fstat(fileno(file), &status) == 0) ||
	                fail_errno(error, "cannot read %s", path);
	fclose(file);
	if (!was_read)
		return false;
	if (size > MAX_SIZE)
		return fail(error, ERROR_LIMIT, "%s is larger than 16 KiB; is it the right file?",
		            path);
	if (!g_utf8_validate_len(text, size, NULL))
		return fail(error, ERROR_CORRUPT, "%s is not UTF-8 text; save it as UTF-8", path);
	if (S_ISREG(status.st_mode) && status.st_mode & S_IROTH)
		log_warning("every user can read %s; run chmod 600 on it", path);
	return true;
}

char *secret_file_read(const char *path, GError **error)
{
	g_autofree char *text = g_malloc0(MAX_SIZE + 1);
	const char *secret = NULL;
	unsigned count = 0;

	if (!read_text(path, text, error))
		return NULL;
	size_t start = g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	g_auto(GStrv) lines = g_strsplit_set(text + start, "\r\n", 0);
	for (char **line = lines; *line; line++) {
		if (*g_strstrip(*line) && **line != '#') {
			secret = *line;
			count++;
		}
	}
	if (count == 1)
		return g_strdup(secret);
	g_set_error(error, STACKTAP_ERROR, ERROR_CORRUPT,
	            "%s has %u lines of text; it should have one, apart from # comments", path,
	            count);
	return NULL;
}
