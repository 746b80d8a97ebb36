#include "converter/source/sharing.h"

#include <stdlib.h>
#include <string.h>

#include "converter/source/languages.h"

bool sharing_is_from_here(const Profile *profile)
{
	const Recordings *recordings = &profile->recordings;
	g_autofree char *boot = NULL;

	return recordings->boot && !recordings->differ_in_boot &&
	       g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL) &&
	       g_str_equal(g_strstrip(boot), profile_string(profile, recordings->boot));
}

bool sharing_is_source(const char *real_path)
{
	/* The headers of C++'s library have no suffix. */
	return language_is_known(real_path) || g_str_has_prefix(real_path, "/usr/include/") ||
	       strstr(real_path, "/include/c++/");
}

bool sharing_is_below(const char *real_path, const char *top)
{
	g_autofree char *real_top = realpath(top, NULL);

	return real_top && g_str_has_prefix(real_path, real_top) &&
	       (real_path[strlen(real_top)] == '/' || g_str_equal(real_top, "/"));
}
