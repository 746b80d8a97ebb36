#include "converter/import/perf/data/jit_files.h"

#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/base/fd.h"
#include "common/jit/jitdump.h"
#include "common/jit/perf_map.h"

enum { MAX_NAME_BYTES = 128 << 20 };

void jit_files_clear(JitFiles *files)
{
	g_free(files->dump_path);
	jit_names_free(files->names);
	*files = (JitFiles){ 0 };
}

void jit_files_set_dump(JitFiles *files, const char *path)
{
	if (g_strcmp0(files->dump_path, path) == 0)
		return;
	jit_files_clear(files);
	files->dump_path = g_strdup(path);
}

/* Anyone can write to /tmp, and on another host a process number means another process. */
static bool may_trust_local(const JitSearch *search, int fd)
{
	const char *host = search->header->host;
	struct stat status;

	return (!host || g_str_equal(host, g_get_host_name())) && fstat(fd, &status) == 0 &&
	       (!geteuid() || !status.st_uid || status.st_uid == geteuid());
}

/* Beside the recording, below --sysroot, or where it was written. */
static int open_file(const JitSearch *search, const char *path)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(paths, places_beside(search->input_path, strrchr(path, '/') + 1));
	places_of_path(search->places, path, paths);
	for (guint i = 0; i < paths->len; i++) {
		auto_fd int fd = fd_open_regular(paths->pdata[i]);

		if (fd >= 0 && (!g_str_equal(paths->pdata[i], path) || may_trust_local(search, fd)))
			return fd_steal(&fd);
	}
	return -1;
}

static void note(const JitSearch *search, const char *path, const char *remark)
{
	g_autofree char *text = g_strconcat(path, " ", remark, NULL);

	quality_add_note(&search->profile->quality, text);
}

static void read_dump(JitFiles *files, const JitSearch *search, const struct perf_event_attr *attr)
{
	auto_fd int fd = open_file(search, files->dump_path);
	JitdumpReader reader = { 0 };

	if (fd < 0) {
		note(search, files->dump_path, "was not found; put it beside the recording");
		return;
	}
	jitdump_read(&reader, fd, files->names, UINT64_MAX);
	files->has_times =
		attr->use_clockid && attr->clockid == CLOCK_MONOTONIC && !reader.uses_cpu_counter;
	if (reader.is_damaged)
		note(search, files->dump_path, "is damaged; the names before the damage are used");
	if (!files->has_times)
		note(search, files->dump_path,
		     "has another clock, so an address gets its last name; record with -k mono");
}

static void read_files(JitFiles *files, const JitSearch *search, const PerfSample *sample)
{
	g_autofree char *path = g_strdup_printf("/tmp/perf-%u.map", sample->pid);

	files->names = jit_names_new(MAX_NAME_BYTES);
	if (files->dump_path)
		read_dump(files, search, &sample->event->attr);
	/* A map knows only the last name of each address, so it is the second choice. */
	auto_fd int fd = jit_names_bytes(files->names) ? -1 : open_file(search, path);
	if (fd >= 0)
		perf_map_read(&(PerfMapReader){ .is_finished = true }, fd, files->names, 0,
		              UINT64_MAX);
	if (jit_names_forgotten(files->names))
		note(search, fd >= 0 ? path : files->dump_path,
		     "is past the limit of 128 MiB of names; the oldest are left out");
}

const JitCode *jit_files_find(JitFiles *files, const JitSearch *search, const PerfSample *sample,
                              uint64_t address)
{
	if (!files->names)
		read_files(files, search, sample);
	return jit_names_find(files->names, address,
	                      files->has_times ? (int64_t)sample->time : INT64_MAX);
}
