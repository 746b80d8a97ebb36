#include "agent/runtime/perf_map/jit_file.h"

#include <string.h>
#include <sys/inotify.h>

#include "common/base/clock.h"
#include "common/base/fd.h"
#include "common/jit/jitdump.h"
#include "common/jit/perf_map.h"

#define MAX_SAMPLE_DELAY_NS (2 * NS_PER_SECOND)

enum { TAIL_SIZE = 256, MAX_STEPS_BACK = 16 };

struct JitFile {
	JitFormat format;
	int inotify_fd;
	int fd;
	int watch;
	struct stat status; /* at the last read */
	int64_t read_ns;
	int64_t allowance; /* of bytes to read, as of `read_ns` */
	JitFileState state;
	bool is_behind;

	JitNames *names;
	JitNames *former; /* what a perf map said until `rewritten_ns` */
	int64_t rewritten_ns;

	PerfMapReader map;
	JitdumpReader dump;
	int64_t clock_lead_ns;
	uint8_t tail[TAIL_SIZE]; /* the last bytes read, which only a rewrite changes */
};

JitFile *jit_file_new(JitFormat format, int inotify_fd, int64_t clock_lead_ns)
{
	JitFile *file = g_new(JitFile, 1);

	*file = (JitFile){ .format = format,
		           .inotify_fd = inotify_fd,
		           .clock_lead_ns = clock_lead_ns,
		           .fd = -1,
		           .watch = -1,
		           .allowance = JIT_FILE_READ_BURST };
	return file;
}

void jit_file_free(JitFile *file)
{
	if (file)
		jit_file_close(file);
	g_free(file);
}

static void release_descriptor(JitFile *file)
{
	if (file->watch >= 0)
		inotify_rm_watch(file->inotify_fd, file->watch);
	file->watch = -1;
	fd_clear(&file->fd);
}

void jit_file_close(JitFile *file)
{
	release_descriptor(file);
	g_clear_pointer(&file->names, jit_names_free);
	g_clear_pointer(&file->former, jit_names_free);
}

int64_t jit_file_written_ns(const struct stat *status)
{
	return file_time_ns(status->st_mtim) - clock_ns(CLOCK_REALTIME) + monotonic_ns();
}

static void begin_again(JitFile *file, int64_t time_ns)
{
	/* Of two rewrites in quick succession, as when a file is emptied and then filled, the first
	 * ends what held. */
	if (file->names && jit_names_bytes(file->names)) {
		jit_names_free(file->former);
		file->former = g_steal_pointer(&file->names);
		file->rewritten_ns = time_ns;
	}
	jit_names_free(file->names);
	file->names = jit_names_new(JIT_FILE_MAX_MEMORY);
	file->map = (PerfMapReader){ 0 };
	file->dump = (JitdumpReader){ 0 };
}

static bool read_tail(const JitFile *file, uint8_t *tail)
{
	size_t size = MIN(file->map.offset, TAIL_SIZE);

	memset(tail, 0, TAIL_SIZE);
	return fd_read_at(file->fd, tail, size, file->map.offset - size);
}

/* The size of an append is set a moment after its time, so an equal size proves nothing. */
static bool was_rewritten(const JitFile *file)
{
	uint8_t tail[TAIL_SIZE];

	return file->map.offset &&
	       (!read_tail(file, tail) || memcmp(tail, file->tail, TAIL_SIZE) != 0);
}

static void read_perf_map(JitFile *file, int64_t written_ns)
{
	uint64_t size = file->status.st_size;
	/* A fresh start leaves some over, or the next few lines would undo it. */
	uint64_t first_read = file->allowance / 4 * 3;

	if (was_rewritten(file))
		begin_again(file, written_ns);
	/* The lines that are skipped may have replaced any name, so none of those can stay. */
	if (size > (file->map.offset ? file->map.offset + file->allowance : first_read)) {
		begin_again(file, written_ns);
		g_clear_pointer(&file->former, jit_names_free);
		file->map = (PerfMapReader){ .offset = size - first_read, .in_long_line = true };
		file->state = JIT_FILE_TOO_LARGE;
	}
	uint64_t from = file->map.offset;
	perf_map_read(&file->map, file->fd, file->names, written_ns, file->allowance);
	file->allowance -= (int64_t)(file->map.offset - MIN(from, file->map.offset));
	read_tail(file, file->tail);
	if (file->map.offset && !jit_names_bytes(file->names) && file->state == JIT_FILE_SOUND)
		file->state = JIT_FILE_DAMAGED;
}

static void read_jitdump(JitFile *file)
{
	uint64_t from = file->dump.offset;

	file->is_behind = jitdump_read(&file->dump, file->fd, file->names, file->allowance);
	file->allowance -= (int64_t)MIN(file->dump.offset - from, (uint64_t)file->allowance);
	if (file->is_behind)
		file->state = JIT_FILE_TOO_LARGE;
	if (file->dump.is_damaged)
		file->state = JIT_FILE_DAMAGED;
}

/* A perf map's lines have no times, but the last one was written when the file was. */
static int64_t time_of_news(const JitFile *file, int64_t now_ns)
{
	struct timespec tick;

	/* Files are stamped by the coarse clock, which is about one of its ticks behind. */
	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	int64_t written_ns = jit_file_written_ns(&file->status) + tick.tv_nsec;

	return CLAMP(written_ns, file->read_ns, now_ns);
}

void jit_file_refresh(JitFile *file)
{
	if (file->fd < 0 || fstat(file->fd, &file->status) < 0)
		return;
	int64_t now_ns = monotonic_ns();
	double earned = (double)(now_ns - file->read_ns) / NS_PER_SECOND * JIT_FILE_READ_RATE;

	file->allowance = (int64_t)MIN((double)file->allowance + earned, JIT_FILE_READ_BURST);
	if (file->allowance > 0 && file->format == JIT_PERF_MAP)
		read_perf_map(file, time_of_news(file, now_ns));
	else if (file->allowance > 0)
		read_jitdump(file);
	if (jit_names_forgotten(file->names))
		file->state = JIT_FILE_TOO_LARGE;
	file->read_ns = now_ns;
}

void jit_file_open(JitFile *file, int fd)
{
	release_descriptor(file);
	file->fd = fd;
	/* IN_ATTRIB tells of an unlink, and so of a new file in its place. */
	file->watch = inotify_add_watch(file->inotify_fd, fd_path(fd).text,
	                                IN_MODIFY | IN_ATTRIB | IN_MOVE_SELF | IN_MASK_CREATE);
	fstat(fd, &file->status);
	begin_again(file, MIN(jit_file_written_ns(&file->status), monotonic_ns()));
	jit_file_refresh(file);
}

bool jit_file_is_open(const JitFile *file)
{
	return file->fd >= 0;
}

bool jit_file_is_same(const JitFile *file, const struct stat *status)
{
	return file->fd >= 0 && is_same_file(&file->status, status);
}

int jit_file_watch(const JitFile *file)
{
	return file->watch;
}

void jit_file_sweep(JitFile *file, int64_t now_ns)
{
	if (now_ns - file->rewritten_ns > MAX_SAMPLE_DELAY_NS)
		g_clear_pointer(&file->former, jit_names_free);
}

/* Code can run before its line is noticed, so the first name that an address got counts back. */
static const JitCode *find_at_or_after(const JitNames *names, uint64_t address, int64_t time_ns)
{
	const JitCode *code = names ? jit_names_find(names, address, INT64_MAX) : NULL;

	if (!code || code->time_ns <= time_ns)
		return code;
	const JitCode *earlier = jit_names_find(names, address, time_ns);
	if (earlier)
		return earlier;
	for (int step = 0; step < MAX_STEPS_BACK; step++) {
		earlier = jit_names_find(names, address, code->time_ns - 1);
		if (!earlier)
			return code;
		code = earlier;
	}
	return NULL;
}

static const JitCode *find_in_jitdump(const JitFile *file, uint64_t address, int64_t time_ns)
{
	const JitCode *latest = file->names && !file->is_behind
	                                ? jit_names_find(file->names, address, INT64_MAX)
	                                : NULL;

	/* With times from another clock, the latest name is the best there is. */
	if (!latest || file->dump.uses_cpu_counter ||
	    latest->time_ns > monotonic_ns() + file->clock_lead_ns)
		return latest;
	return find_at_or_after(file->names, address, time_ns + file->clock_lead_ns);
}

const JitCode *jit_file_find(const JitFile *file, uint64_t address, int64_t time_ns)
{
	if (file->format == JIT_DUMP)
		return find_in_jitdump(file, address, time_ns);

	bool is_former = time_ns < file->rewritten_ns;
	const JitCode *code =
		find_at_or_after(is_former ? file->former : file->names, address, time_ns);

	/* A rewrite takes a while, and what it has not reached yet is still as it was. */
	return code ? code
	            : find_at_or_after(is_former ? file->names : file->former, address, time_ns);
}

JitFileState jit_file_state(const JitFile *file)
{
	return file->state;
}

size_t jit_file_memory(const JitFile *file)
{
	return (file->names ? jit_names_bytes(file->names) : 0) +
	       (file->former ? jit_names_bytes(file->former) : 0);
}
