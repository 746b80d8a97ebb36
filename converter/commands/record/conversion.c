/*
 * All that needs root is opened first, or left to two deputies: one puts the outputs in place, and
 * one opens ELF files. No byte of the trace or of a target's file is parsed before that.
 */
#include "converter/commands/record/conversion.h"

#include <fcntl.h>

#include "common/base/error.h"
#include "common/base/fd.h"
#include "converter/commands/shared/unprivileged.h"

/* The profiled command could have left a link to a trace that only root may read. */
static bool open_trace(const char *path, int *fd, GError **error)
{
	g_auto(Destination) place = { 0 };

	if (!destination_init(&place, AT_FDCWD, path, DESTINATION_KEEPS_CONTENTS, error)) {
		g_prefix_error(error, "cannot use %s: ", path);
		return false;
	}
	if (!S_ISREG(place.at.status.st_mode))
		return fail(error, ERROR_FAILED, "%s has been moved or deleted", path);
	*fd = fd_reopen(place.at.found, O_RDONLY);
	return *fd >= 0 || fail_errno(error, "cannot read %s", path);
}

bool record_convert(char *trace, const ProfileOptions *options, Outputs *outputs, int *status,
                    GError **error)
{
	ProfileOptions own = *options;
	g_auto(Places) places = { 0 };
	auto_fd int fd = -1;

	own.symbols.places = &places;
	own.open_input = &fd;
	/* Planned again, since the command may have removed a folder and made it anew. */
	return outputs_plan(outputs, NULL, error) && open_trace(trace, &fd, error) &&
	       outputs_open(outputs, error) &&
	       unprivileged_begin(&options->symbols, &places, error) &&
	       convert((char *[]){ trace, NULL }, &own, outputs, status, error);
}
