/* The project's one error domain. A message names the file and the cause, and the cure if known. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define STACKTAP_ERROR stacktap_error_quark()

typedef enum {
	ERROR_FAILED,
	ERROR_USAGE, /* the command line is wrong */
	ERROR_ABSENT,
	ERROR_CORRUPT,
	ERROR_UNSUPPORTED,
	ERROR_LIMIT, /* past a stated limit */
} ErrorCode;

typedef enum {
	EXIT_DONE = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
	EXIT_POOR_PROFILE = 3, /* --strict */
} ExitStatus;

GQuark stacktap_error_quark(void);

/* Sets the error and gives false, for `return fail(error, ...)`. */
#define fail(error, code, ...) (g_set_error(error, STACKTAP_ERROR, code, __VA_ARGS__), false)

/* The same, with ": " and the text of errno appended. */
#define fail_errno(error, ...) (error_set_from_errno(error, __VA_ARGS__), false)
void error_set_from_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints the error as one line and gives the exit status that goes with it. */
ExitStatus error_report(const GError *error);
