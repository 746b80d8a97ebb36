#include "agent/sink/file_sink.h"

#include <fcntl.h>
#include <unistd.h>

#include "agent/sink/pipe_sink.h"
#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/store/trace_store.h"

typedef struct {
	Sink sink;
	LastingStore *store;
} FileSink;

static bool write_block(Sink *sink, GBytes *block, GError **error)
{
	return lasting_store_append(((FileSink *)sink)->store, block, error);
}

/* Not a duplicate, which would hold the file's lock. */
static int open_file(Sink *sink)
{
	return fd_reopen(lasting_store_fd(((FileSink *)sink)->store), O_RDONLY);
}

static bool finish(Sink *sink, GError **error)
{
	LastingStore *store = ((FileSink *)sink)->store;
	bool is_synced = lasting_store_sync(store, error);

	sink->dropped = lasting_store_lacks(store);
	return is_synced;
}

static void free_sink(Sink *sink)
{
	lasting_store_free(((FileSink *)sink)->store);
	g_free(sink);
}

Sink *file_sink_for_store(LastingStore *store)
{
	FileSink *file = g_new(FileSink, 1);

	*file = (FileSink){ { .write = write_block,
		              .open_file = open_file,
		              .finish = finish,
		              .free = free_sink },
		            store };
	return &file->sink;
}

static Sink *open_stdout(uint64_t backlog_size, GError **error)
{
	if (!isatty(STDOUT_FILENO))
		return pipe_sink_new("stdout", STDOUT_FILENO, backlog_size, error);
	g_set_error(error, STACKTAP_ERROR, ERROR_USAGE,
	            "a trace is not for a terminal; pipe it into a program, or give -o a file");
	return NULL;
}

Sink *file_sink_new(const char *path, bool overwrite, uint64_t backlog_size, GError **error)
{
	if (g_str_equal(path, "-"))
		return open_stdout(backlog_size, error);
	g_autoptr(OwnedFile) file = owned_file_new(path, O_RDWR, 0, error);

	if (!file)
		return NULL;
	if (file->fd < 0)
		return pipe_sink_new(path, file->place.at.found, backlog_size, error);
	if (!file->status.st_size || overwrite)
		return file_sink_for_store(trace_store_new(g_steal_pointer(&file), false));
	g_set_error(error, STACKTAP_ERROR, ERROR_FAILED,
	            "%s exists; choose another name, or pass --overwrite", path);
	return NULL;
}
