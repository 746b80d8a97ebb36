/* Whether this kernel, and this process's privileges, let the agent work safely. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* `release` and `version` are those of uname -r and -v. */
bool kernel_version_check(const char *release, const char *version, bool allow_unsafe,
                          GError **error);

/* The same for the running kernel, and also its BTF and the agent's capabilities. */
bool kernel_support_check(bool allow_unsafe, GError **error);
