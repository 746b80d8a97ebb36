/*
 * An index is neither synced nor replaced in one step. A reader that finds it torn, or ahead of its
 * trace, reads the trace.
 */
#include "converter/collect/indexer.h"

#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/fd.h"
#include "converter/import/stk/index/index_file.h"

#define LAST_EFFORT_NS (3 * NS_PER_SECOND)

struct Indexer {
	ArchiveIndexes *indexes;
	Hub *hub;
	IndexJob job;
	GThread *thread; /* NULL between jobs */
	int is_over;
};

Indexer *indexer_new(ArchiveIndexes *indexes, Hub *hub)
{
	return g_memdup2(&(Indexer){ .indexes = indexes, .hub = hub }, sizeof(Indexer));
}

static void update(IndexJob *job)
{
	g_autoptr(TraceIndex) index =
		trace_index_read(job->index_fd, lseek(job->index_fd, 0, SEEK_END));

	if (index && trace_index_is_current(index, &job->trace))
		return;
	bool is_closed = job->end == INDEX_ALL;

	/* While the file grows, it is the readers who compare. */
	index = trace_index_update(g_steal_pointer(&index), job->trace_fd,
	                           is_closed ? job->trace.st_size : (int64_t)job->end, is_closed);
	if (index && is_closed)
		trace_index_stamp(index, &job->trace);
	g_autoptr(GBytes) bytes = index ? trace_index_encode(index) : NULL;
	size_t size = bytes ? g_bytes_get_size(bytes) : 0;

	job->is_impossible = !bytes || size > INDEX_MAX_SIZE;
	if (job->is_impossible ||
	    !fd_write_at(job->index_fd, g_bytes_get_data(bytes, NULL), size, 0))
		size = 0;
	job->is_impossible |= ftruncate(job->index_fd, (off_t)size) < 0;
}

static void *run_job(void *data)
{
	Indexer *indexer = data;

	update(&indexer->job);
	g_atomic_int_set(&indexer->is_over, true);
	hub_wake(indexer->hub);
	return NULL;
}

static void end_job(Indexer *indexer)
{
	g_thread_join(g_steal_pointer(&indexer->thread));
	archive_indexes_end_job(indexer->indexes, &indexer->job);
}

void indexer_carry_on(Indexer *indexer)
{
	if (indexer->thread && g_atomic_int_get(&indexer->is_over))
		end_job(indexer);
	if (indexer->thread || !archive_indexes_begin_job(indexer->indexes, &indexer->job))
		return;
	indexer->is_over = false;
	indexer->thread = g_thread_new("index", run_job, indexer);
}

void indexer_free(Indexer *indexer)
{
	if (!indexer)
		return;
	int64_t end_ns = monotonic_ns() + LAST_EFFORT_NS;

	for (indexer_carry_on(indexer); indexer->thread;) {
		end_job(indexer);
		if (monotonic_ns() < end_ns)
			indexer_carry_on(indexer);
	}
	g_free(indexer);
}
