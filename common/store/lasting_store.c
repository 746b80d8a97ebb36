/*
 * Before each block, the path must still lead to the open file, and that must hold what was
 * written. If not, a new file begins with a recap, so it can be read by itself and says what it
 * lacks. A file with contents that are not ours is never written to.
 */
#include "common/store/lasting_store.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/base/log.h"
#include "common/base/units.h"
#include "common/store/recap.h"

typedef enum {
	MISHAP_NONE,
	MISHAP_RENAMED, /* the only one that loses nothing */
	MISHAP_EMPTIED,
	MISHAP_CHANGED,
	MISHAP_DELETED,
	MISHAP_REPLACED,
} Mishap;

struct LastingStore {
	Store *store; /* NULL once it is lost for good */
	StoreMaker make;
	const void *context;
	Recap *recap;
	char *path;
	char *working_folder;
	bool has_spare_path;
	bool stays_renamed;
	uint64_t lacks;
};

LastingStore *lasting_store_new(Store *first, StoreMaker make, const void *context)
{
	LastingStore *lasting = g_new(LastingStore, 1);

	*lasting = (LastingStore){ .store = first,
		                   .make = make,
		                   .context = context,
		                   .recap = recap_new(first->capacity),
		                   .path = g_strdup(first->file->name),
		                   .working_folder = g_get_current_dir() };
	return lasting;
}

static void close_store(LastingStore *lasting)
{
	if (lasting->store)
		lasting->store->free(lasting->store);
	lasting->store = NULL;
}

void lasting_store_free(LastingStore *lasting)
{
	if (!lasting)
		return;
	close_store(lasting);
	recap_free(lasting->recap);
	g_free(lasting->path);
	g_free(lasting->working_folder);
	g_free(lasting);
}

char *lasting_store_spare_path(const char *path, pid_t writer)
{
	const char *base = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	const char *ending = *base ? strrchr(base + 1, '.') : NULL;

	ending = ending ?: base + strlen(base);
	return g_strdup_printf("%.*s.%d%s", (int)(ending - path), path, writer, ending);
}

static Mishap find_mishap(const LastingStore *lasting)
{
	const Store *store = lasting->store;
	struct stat held, named;

	if (!store->file->has_begun || fstat(store->file->fd, &held) < 0)
		return MISHAP_NONE;
	bool is_taken = stat(lasting->path, &named) == 0;
	/* A folder that has been closed to us may well have the file still. */
	bool is_in_place = is_taken ? is_same_file(&held, &named)
	                            : held.st_nlink && errno != ENOENT && errno != ENOTDIR;

	if (!is_in_place && !held.st_nlink)
		return is_taken ? MISHAP_REPLACED : MISHAP_DELETED;
	if (!store->is_intact(store, held.st_size))
		return held.st_size ? MISHAP_CHANGED : MISHAP_EMPTIED;
	return is_in_place || lasting->stays_renamed ? MISHAP_NONE : MISHAP_RENAMED;
}

static OwnedFile *open_empty(const char *path, GError **error)
{
	g_autoptr(OwnedFile) file = owned_file_new(path, O_RDWR, DESTINATION_MAKE_FOLDERS, error);

	if (!file || (file->fd >= 0 && !file->status.st_size))
		return g_steal_pointer(&file);
	g_set_error(error, STACKTAP_ERROR, ERROR_FAILED, "another file is at %s", path);
	return NULL;
}

static Store *open_successor(LastingStore *lasting, GError **error)
{
	g_autofree char *path = destination_usable_path(lasting->working_folder, lasting->path);
	OwnedFile *file = open_empty(path, lasting->has_spare_path ? error : NULL);

	if (!file && !lasting->has_spare_path) {
		g_autofree char *spare = lasting_store_spare_path(path, getpid());

		file = open_empty(spare, error);
		lasting->has_spare_path = file != NULL;
	}
	return file ? lasting->make(file, lasting->context, error) : NULL;
}

static bool take_over(LastingStore *lasting, Store *next, GError **error)
{
	g_autoptr(GPtrArray) blocks = recap_blocks(lasting->recap);

	close_store(lasting);
	lasting->store = next;
	lasting->stays_renamed = false;
	g_free(lasting->path);
	lasting->path = g_strdup(next->file->name);
	for (guint i = 0; i < blocks->len; i++)
		if (!next->append(next, blocks->pdata[i], error))
			return false;
	return true;
}

static bool leave_renamed(LastingStore *lasting, GError **error)
{
	g_autoptr(GError) cause = NULL;
	Store *old = lasting->store, *next = open_successor(lasting, &cause);

	if (!next) {
		log_warning("%s was renamed, and is still written under its new name: %s",
		            lasting->path, cause->message);
		lasting->stays_renamed = true;
		return true;
	}
	log_warning("%s was renamed, and has the earlier samples; carrying on in a new %s",
	            lasting->path, next->file->name);
	if (old->retire)
		old->retire(old);
	recap_forget_earlier(lasting->recap);
	return take_over(lasting, next, error);
}

static bool look_after(LastingStore *lasting, GError **error)
{
	static const char *const WORDS[] = {
		[MISHAP_EMPTIED] = "emptied",
		[MISHAP_CHANGED] = "changed by another program",
		[MISHAP_DELETED] = "deleted",
		[MISHAP_REPLACED] = "replaced",
	};

	if (!lasting->store)
		return fail(error, ERROR_FAILED, "%s is lost", lasting->path);
	Mishap mishap = find_mishap(lasting);

	if (mishap == MISHAP_NONE || mishap == MISHAP_RENAMED)
		return mishap == MISHAP_NONE || leave_renamed(lasting, error);
	close_store(lasting); /* first, for its lock and its room on the disk */
	Store *next = open_successor(lasting, error);
	if (!next) {
		g_prefix_error(error, "%s was %s, and its samples are lost: ", lasting->path,
		               WORDS[mishap]);
		return false;
	}
	lasting->lacks = recap_earlier_samples(lasting->recap);
	log_warning("%s was %s; carrying on in a new %s, which lacks %s of this run", lasting->path,
	            WORDS[mishap], next->file->name,
	            format_counted(lasting->lacks, "sample", "samples").text);
	return take_over(lasting, next, error);
}

bool lasting_store_append(LastingStore *lasting, GBytes *block, GError **error)
{
	if (!look_after(lasting, error))
		return false;
	recap_add(lasting->recap, block);
	return lasting->store->append(lasting->store, block, error);
}

int lasting_store_fd(const LastingStore *lasting)
{
	return lasting->store ? lasting->store->file->fd : -1;
}

uint64_t lasting_store_lacks(const LastingStore *lasting)
{
	return lasting->lacks;
}

bool lasting_store_sync(LastingStore *lasting, GError **error)
{
	return look_after(lasting, error) && lasting->store->sync(lasting->store, error);
}
