#include "converter/import/stk/index/search.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/cache.h"
#include "common/base/fd.h"
#include "converter/import/stk/index/index_file.h"

#define MAX_CACHE_SIZE (UINT64_C(1) << 30)

void index_search_clear(IndexSearch *search)
{
	if (search->has_added)
		cache_shrink(search->cache, INDEX_SUFFIX, MAX_CACHE_SIZE);
	g_free(search->cache);
}

/* In a folder that others can write to, they must not be able to hide a trace. */
static TraceIndex *read_index(const char *path, const struct stat *trace)
{
	auto_fd int fd =
		path ? open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
	    (status.st_uid && status.st_uid != trace->st_uid && status.st_uid != geteuid()))
		return NULL;
	return trace_index_read(fd, status.st_size);
}

/* Only a collector's files are many, and asked again and again. NULL for any other. */
static char *path_in_cache(IndexSearch *search, const char *path, const struct stat *trace)
{
	g_autofree char *name = g_path_get_basename(path);

	if (!g_regex_match_simple(COLLECTED_NAME, name, G_REGEX_RAW, 0))
		return NULL;
	if (!search->has_sought_cache)
		search->cache = cache_folder("stacktap/indexes");
	search->has_sought_cache = true;
	return search->cache ? g_strdup_printf("%s/%s-%jx-%jx" INDEX_SUFFIX, search->cache, name,
	                                       (uintmax_t)trace->st_dev, (uintmax_t)trace->st_ino)
	                     : NULL;
}

static void keep(IndexSearch *search, const char *path, TraceIndex *index, const struct stat *trace)
{
	trace_index_stamp(index, trace);
	g_autoptr(GBytes) bytes = trace_index_encode(index);

	search->has_added |= g_file_set_contents_full(
		path, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes),
		G_FILE_SET_CONTENTS_NONE, S_IRUSR | S_IWUSR, NULL);
}

static bool is_current(const TraceIndex *index, const char *path, const struct stat *trace)
{
	return index && trace_index_is_current(index, trace) && access(path, R_OK) == 0;
}

TraceIndex *index_search_find(IndexSearch *search, const char *path,
                              bool (*is_useless)(const TraceIndex *index, void *context),
                              void *context)
{
	struct stat trace;

	if (stat(path, &trace) < 0 || !S_ISREG(trace.st_mode))
		return NULL;
	g_autofree char *beside = trace_index_path(path);
	g_autoptr(TraceIndex) index = read_index(beside, &trace);

	if (is_current(index, path, &trace))
		return g_steal_pointer(&index);
	g_autofree char *in_cache = path_in_cache(search, path, &trace);
	g_autoptr(TraceIndex) cached = read_index(in_cache, &trace);

	if (is_current(cached, path, &trace))
		return g_steal_pointer(&cached);
	/* The collector will see to that one soon. */
	bool is_growing = index && index->size < trace.st_size;

	index = index ?: g_steal_pointer(&cached);
	if (index ? is_useless(index, context) : !in_cache)
		return NULL;
	/* It has grown, was copied or written to, or is an older collector's. */
	auto_fd int fd = fd_open_regular(path);

	index = trace_index_update(g_steal_pointer(&index), fd, trace.st_size, true);
	if (index && in_cache && !is_growing)
		keep(search, in_cache, index, &trace);
	return g_steal_pointer(&index);
}
