#include "common/base/error.h"

#include <errno.h>

#include "common/base/log.h"

G_DEFINE_QUARK(stacktap_error, stacktap_error)

static const char *cure_for(int number)
{
	switch (number) {
	case ENOSPC:
	case EDQUOT:
		return "; free some space or write to another disk";
	case EMFILE:
		return "; raise the limit with ulimit -n";
	default:
		return "";
	}
}

void error_set_from_errno(GError **error, const char *format, ...)
{
	int number = errno;
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *context = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_set_error(error, STACKTAP_ERROR, number == ENOENT ? ERROR_ABSENT : ERROR_FAILED,
	            "%s: %s%s", context, g_strerror(number), cure_for(number));
}

ExitStatus error_report(const GError *error)
{
	log_line("%s", error->message);
	if (error->domain == G_OPTION_ERROR || g_error_matches(error, STACKTAP_ERROR, ERROR_USAGE))
		return EXIT_USAGE;
	return EXIT_FAILED;
}
