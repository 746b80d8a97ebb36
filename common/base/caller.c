#include "common/base/caller.h"

#include <glib.h>
#include <unistd.h>

static bool read_id(const char *variable, guint64 *id)
{
	const char *text = g_getenv(variable);

	return text && g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT32 - 1, id, NULL);
}

bool caller_find(Caller *caller)
{
	guint64 uid, gid;

	if (geteuid() != 0 || !read_id("SUDO_UID", &uid) || !read_id("SUDO_GID", &gid) || uid == 0)
		return false;
	*caller = (Caller){ (uid_t)uid, (gid_t)gid };
	return true;
}

uid_t caller_uid(void)
{
	Caller caller;

	return caller_find(&caller) ? caller.uid : NO_USER;
}
