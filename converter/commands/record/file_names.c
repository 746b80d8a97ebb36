#include "converter/commands/record/file_names.h"

#include <errno.h>
#include <glib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "common/base/fd.h"

bool name_is_taken(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0;
}

/* The path's file name, less its ending and with the number, takes the place of the pattern's star.
 */
static char *name_after(const char *path, const char *pattern, unsigned number)
{
	const char *slash = strrchr(path, '/'), *base = slash ? slash + 1 : path;
	g_autoptr(GString) stem = g_string_new(base);
	GString *name = g_string_new(pattern);

	if (g_str_has_suffix(stem->str, ".gz"))
		g_string_truncate(stem, stem->len - strlen(".gz"));
	const char *dot = strrchr(stem->str, '.');

	if (dot && dot != stem->str)
		g_string_truncate(stem, dot - stem->str);
	if (number > 1)
		g_string_append_printf(stem, "-%u", number);
	g_string_replace(name, "*", stem->str, 1);
	return g_string_free(g_string_prepend_len(name, path, base - path), FALSE);
}

/*
 * The agent creates the trace a little later, so runs that start together would choose one name.
 * An abstract socket's address is a lock that leaves no file, however the program ends.
 */
static bool claim_name(const char *path, int *claim)
{
	g_autofree char *absolute = g_canonicalize_filename(path, NULL);
	g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, absolute, -1);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	auto_fd int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	g_snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "stacktap-record-%s", digest);
	if (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 && errno == EADDRINUSE)
		return false;
	*claim = fd_steal(&fd);
	return true;
}

char *name_trace_after(const char *output, const char *pattern, int *claim)
{
	for (unsigned number = 1;; number++) {
		g_autofree char *trace = name_after(output, "*.stk", number);
		g_autofree char *report = pattern ? name_after(output, pattern, number) : NULL;

		if (!name_is_taken(trace) && !(report && name_is_taken(report)) &&
		    claim_name(trace, claim))
			return g_steal_pointer(&trace);
	}
}

char *name_report_after(const char *trace, const char *pattern)
{
	for (unsigned number = 1;; number++) {
		g_autofree char *report = name_after(trace, pattern, number);

		if (!name_is_taken(report) && !g_str_equal(report, trace))
			return g_steal_pointer(&report);
	}
}
