#include "agent/probe/probe_group.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/process/procfs.h"
#include "common/base/error.h"
#include "common/base/fd.h"

#define EVENT_TYPE_PATH "/sys/bus/event_source/devices/uprobe/type"

/* BPF_TRACE_UPROBE_MULTI and its part of bpf_attr, which the headers of Linux 6.1 lack. */
#define ATTACH_IN_BULK ((enum bpf_attach_type)48)

typedef struct {
	uint32_t program, target, attach_type, link_flags;
	uint64_t path, offsets, semaphores, cookies;
	uint32_t count, flags, pid, padding;
} BulkLink;

struct ProbeGroup {
	GArray *links;
};

bool probes_check_kernel(GError **error)
{
	return access(EVENT_TYPE_PATH, R_OK) == 0 ||
	       fail(error, ERROR_UNSUPPORTED,
	            "the kernel has no uprobes; boot one built with CONFIG_UPROBE_EVENTS");
}

static int link_in_bulk(const ProbeRequest *request, const char *path)
{
	BulkLink link = { .program = request->program,
		          .attach_type = ATTACH_IN_BULK,
		          .path = (uintptr_t)path,
		          .offsets = (uintptr_t)request->offsets,
		          .cookies = (uintptr_t)request->cookies,
		          .count = request->count,
		          .pid = request->pid };

	return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &link, sizeof link);
}

static int load_idle_program(void)
{
	const struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
		                         { .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = ATTACH_IN_BULK);

	return bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual MIT/GPL", code, G_N_ELEMENTS(code),
	                     &options);
}

static int error_of_probing_a_folder(int program, pid_t pid)
{
	ProbeRequest request = {
		.program = program, .pid = pid, .offsets = &(uint64_t){ 0 }, .count = 1
	};
	auto_fd int link = link_in_bulk(&request, "/");

	return link < 0 ? errno : 0;
}

/*
 * Only a kernel that knows such links gets as far as the path. At first they saw just one thread
 * of the process; the change that mended that also began to refuse a negative PID.
 */
static void *try_bulk(G_GNUC_UNUSED void *unused)
{
	auto_fd int program = load_idle_program();

	return GINT_TO_POINTER(program >= 0 && error_of_probing_a_folder(program, 0) == EBADF &&
	                       error_of_probing_a_folder(program, -1) == EINVAL);
}

bool probes_come_in_bulk(void)
{
	static GOnce once = G_ONCE_INIT;

	return g_once(&once, try_bulk, NULL) != NULL;
}

void probes_prepare_program(struct bpf_program *program)
{
	if (probes_come_in_bulk())
		bpf_program__set_expected_attach_type(program, ATTACH_IN_BULK);
}

static bool keep_link(ProbeGroup *group, int link)
{
	if (link >= 0)
		g_array_append_val(group->links, link);
	return link >= 0;
}

static int link_one(const ProbeRequest *request, size_t index, int program, pid_t tid)
{
	g_autofree char *type = NULL;
	FdPath path = fd_path(request->file);

	if (!g_file_get_contents(EVENT_TYPE_PATH, &type, NULL, NULL)) {
		errno = EOPNOTSUPP;
		return -1;
	}
	struct perf_event_attr attributes = {
		.size = sizeof attributes,
		.type = g_ascii_strtoull(type, NULL, 10),
		.uprobe_path = (uintptr_t)path.text,
		.probe_offset = request->offsets[index],
	};
	auto_fd int event =
		(int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	LIBBPF_OPTS(bpf_link_create_opts, options,
	            .perf_event.bpf_cookie = request->cookies ? request->cookies[index] : 0);

	return event < 0 ? -1 : bpf_link_create(program, event, BPF_PERF_EVENT, &options);
}

static bool set_probes(ProbeGroup *group, const ProbeRequest *request)
{
	pid_t tid = procfs_live_thread(request->pid);
	int program = probes_come_in_bulk() ? request->unprepared_program : request->program;

	if (probes_come_in_bulk() && tid == request->pid)
		return keep_link(group, link_in_bulk(request, fd_path(request->file).text));
	if (!tid || program <= 0) {
		errno = tid ? EOPNOTSUPP : ESRCH;
		return false;
	}
	for (size_t i = 0; i < request->count; i++)
		if (!keep_link(group, link_one(request, i, program, tid)))
			return false;
	return true;
}

ProbeGroup *probe_group_new(const ProbeRequest *request)
{
	ProbeGroup *group = g_new0(ProbeGroup, 1);

	group->links = g_array_new(FALSE, FALSE, sizeof(int));
	if (!request->count || set_probes(group, request))
		return group;
	int reason = errno;

	probe_group_free(group);
	errno = reason;
	return NULL;
}

void probe_group_free(ProbeGroup *group)
{
	if (!group)
		return;
	for (guint i = 0; i < group->links->len; i++)
		close(g_array_index(group->links, int, i));
	g_array_unref(group->links);
	g_free(group);
}

/* As any probe goes, the kernel takes its breakpoint out of each process where none is wanted. */
void probes_clear_inherited(const ProbeRequest *request)
{
	/* It would not see that a process without its main thread wants them. */
	if (!probes_come_in_bulk() || procfs_live_thread(request->pid) != request->pid)
		return;
	auto_fd int program = load_idle_program();
	ProbeRequest idle = *request;

	idle.program = program;
	int link = link_in_bulk(&idle, fd_path(request->file).text);
	fd_clear(&link);
}
