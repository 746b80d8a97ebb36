#include "agent/sink/owned_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/caller.h"
#include "common/base/error.h"
#include "common/base/fd.h"

enum { OWNER_ONLY = 0600 };

static bool is_ours(const OwnedFile *file)
{
	uid_t owner = file->status.st_uid;
	Caller caller;

	return file->was_created || owner == geteuid() ||
	       (caller_find(&caller) && caller.uid == owner);
}

bool owned_file_init(OwnedFile *file, const char *path, int access, GError **error)
{
	*file = (OwnedFile){ .name = path };
	file->fd = open(path, access | O_CREAT | O_EXCL | O_CLOEXEC, OWNER_ONLY);
	file->was_created = file->fd >= 0;
	if (file->was_created)
		caller_give_file(file->fd);
	else if (errno == EEXIST)
		file->fd = open(path, access | O_NOCTTY | O_CLOEXEC);
	if (file->fd < 0 || fstat(file->fd, &file->status) < 0)
		return fail_errno(error, "cannot write %s", path);
	if (S_ISBLK(file->status.st_mode))
		return fail(error, ERROR_FAILED, "%s is a disk; give -o a file", path);
	if (!S_ISREG(file->status.st_mode))
		return true;
	if (flock(file->fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
		file->was_created = false; /* it is the other agent's now */
		return fail(error, ERROR_FAILED,
		            "another agent is writing %s; stop it, or choose another name", path);
	}
	return is_ours(file) ||
	       fail(error, ERROR_FAILED,
	            "%s belongs to another user, who could read the trace; choose another name",
	            path);
}

void owned_file_clear(OwnedFile *file)
{
	if (file->was_created && !file->has_begun)
		unlink(file->name);
	fd_clear(&file->fd);
}

bool owned_file_make_private(const OwnedFile *file)
{
	return file->was_created || fchmod(file->fd, OWNER_ONLY) == 0;
}
