/*
 * The kernel keeps credentials for each thread, and only the C library spreads a change to all of
 * them. So a thread that makes the bare system calls can be another user, and ends as that user.
 */
#include "common/base/user.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <grp.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_GROUPS = 4096, MAX_ENTRY_SIZE = 16 << 10 };

typedef struct Deed {
	int (*act)(const struct Deed *deed);
	uid_t user;
	int fd;
	const char *name;
	int mode;
	int outcome; /* an errno */
} Deed;

typedef struct {
	struct passwd fields;
	char text[MAX_ENTRY_SIZE];
} Account;

static const struct passwd *look_up(uid_t user, Account *account)
{
	struct passwd *found = NULL;

	getpwuid_r(user, &account->fields, account->text, sizeof account->text, &found);
	return found;
}

char *user_name(uid_t user)
{
	Account account;

	return look_up(user, &account) ? g_strdup(account.fields.pw_name)
	                               : g_strdup_printf("%u", user);
}

static bool become_in_this_thread(uid_t user)
{
	Account account;
	const struct passwd *entry = look_up(user, &account);
	gid_t group = entry ? entry->pw_gid : NOBODY, groups[MAX_GROUPS];
	int count = entry ? MAX_GROUPS : 0;
	Caller caller;

	if (caller_find(&caller) && caller.uid == user)
		group = caller.gid;
	if (entry)
		getgrouplist(entry->pw_name, group, groups, &count);
	setfsgid(group);
	setfsuid(user);
	/* Those two report no failure, but a call that cannot succeed gives the present ID. */
	return syscall(SYS_setgroups, MIN(count, MAX_GROUPS), groups) == 0 &&
	       (gid_t)setfsgid(NO_USER) == group && (uid_t)setfsuid(NO_USER) == user;
}

static void *run(void *data)
{
	Deed *deed = data;

	if (become_in_this_thread(deed->user))
		deed->outcome = deed->act(deed) < 0 ? errno : 0;
	return NULL;
}

static bool perform(Deed *deed)
{
	int was_dumpable = prctl(PR_GET_DUMPABLE);
	GThread *thread;

	deed->outcome = EPERM;
	thread = g_thread_try_new("as user", run, deed, NULL);
	if (thread)
		g_thread_join(thread);
	prctl(PR_SET_DUMPABLE, was_dumpable); /* one thread's change clears it for the process */
	errno = deed->outcome;
	return !deed->outcome;
}

static int check_access(const Deed *deed)
{
	return (int)syscall(SYS_faccessat2, deed->fd, deed->name, deed->mode,
	                    AT_EACCESS | AT_EMPTY_PATH);
}

bool user_may(uid_t user, int fd, const char *name, int mode)
{
	return perform(&(Deed){ check_access, user, fd, name, .mode = mode });
}

static int make_folder(const Deed *deed)
{
	return mkdirat(deed->fd, deed->name, deed->mode);
}

bool user_make_folder(uid_t user, int folder, const char *name, mode_t mode)
{
	return perform(&(Deed){ make_folder, user, folder, name, .mode = (int)mode });
}
