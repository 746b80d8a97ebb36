/* Any JIT that writes a perf map or a jitdump: names its code as it was at each sample's time. */
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "agent/process/procfs.h"
#include "agent/runtime/perf_map/jit_advice.h"
#include "agent/runtime/perf_map/jit_frames.h"
#include "common/base/clock.h"
#include "common/base/fd.h"

#define IDLE_TIME_NS (600 * NS_PER_SECOND)

enum { MAX_FOLLOWED = 512, MAX_MEMORY = 256 << 20 };

typedef struct {
	uint64_t image;
	uint32_t space_version;
	bool has_generated_code;
	bool names_itself;
	int64_t sampled_ns;

	bool is_followed; /* then the search and the files are in use */
	int64_t searched_ns;
	bool may_be_replaced; /* its map has been removed or renamed */
	JitSearch search;
	JitFile *map;
	JitFile *dump;
	JitFacts facts;
} JitProcess;

typedef struct {
	const ModuleTable *modules;
	int inotify_fd;
	GHashTable *processes; /* by PID */
	GPtrArray *followed;
	JitFrames *frames;
	JitAdvisor advisor;
} Jit;

static void unfollow(Jit *jit, JitProcess *state)
{
	if (!state->is_followed)
		return;
	state->is_followed = false;
	jit_search_clear(&state->search);
	jit_file_close(state->map);
	jit_file_close(state->dump);
	g_ptr_array_remove_fast(jit->followed, state);
}

static void forget(Jit *jit, JitProcess *state)
{
	unfollow(jit, state);
	jit_file_free(state->map);
	jit_file_free(state->dump);
	g_free(state);
}

static void *start(const RuntimeHost *host)
{
	Jit *jit = g_new0(Jit, 1);

	jit->modules = host->modules;
	jit->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	/* Names have no times, so they should not wait. */
	epoll_ctl(host->names_poll, EPOLL_CTL_ADD, jit->inotify_fd,
	          &(struct epoll_event){ .events = EPOLLIN });
	jit->processes = g_hash_table_new(NULL, NULL);
	jit->followed = g_ptr_array_new();
	jit->frames = jit_frames_new(host->modules);
	jit->advisor = (JitAdvisor){ host, g_hash_table_new(g_str_hash, g_str_equal) };
	return jit;
}

static void free_jit(void *context)
{
	Jit *jit = context;
	GHashTableIter iterator;
	JitProcess *state;

	g_hash_table_iter_init(&iterator, jit->processes);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&state))
		forget(jit, state);
	g_hash_table_unref(jit->processes);
	g_ptr_array_unref(jit->followed);
	jit_frames_free(jit->frames);
	g_hash_table_unref(jit->advisor.said);
	fd_clear(&jit->inotify_fd);
	g_free(jit);
}

/* The process that was sampled longest ago gives way. Its files are read again if it wakes. */
static void keep_within_limits(Jit *jit, const JitProcess *spared)
{
	for (;;) {
		JitProcess *idlest = NULL;
		size_t memory = 0;

		for (guint i = 0; i < jit->followed->len; i++) {
			JitProcess *state = jit->followed->pdata[i];

			memory += jit_file_memory(state->map) + jit_file_memory(state->dump);
			if (state != spared && (!idlest || state->sampled_ns < idlest->sampled_ns))
				idlest = state;
		}
		if (!idlest || (memory <= MAX_MEMORY && jit->followed->len <= MAX_FOLLOWED))
			return;
		unfollow(jit, idlest);
		jit_advise_of_host_limit(&jit->advisor);
	}
}

static void refresh(Jit *jit, JitProcess *state)
{
	size_t before = jit_file_memory(state->map) + jit_file_memory(state->dump);

	jit_file_refresh(state->map);
	jit_file_refresh(state->dump);
	if (jit_file_memory(state->map) + jit_file_memory(state->dump) > before)
		keep_within_limits(jit, state);
}

static void take_event(Jit *jit, const struct inotify_event *event)
{
	for (guint i = 0; event->wd >= 0 && i < jit->followed->len; i++) {
		JitProcess *state = jit->followed->pdata[i];

		if (event->wd != jit_file_watch(state->map) &&
		    event->wd != jit_file_watch(state->dump))
			continue;
		if (event->wd == jit_file_watch(state->map) &&
		    event->mask & (IN_ATTRIB | IN_MOVE_SELF))
			state->may_be_replaced = true;
		refresh(jit, state);
		return;
	}
}

static void catch_up(void *context)
{
	Jit *jit = context;
	/* The events of a file have no name, and so one size. */
	struct inotify_event events[MAX_FOLLOWED];
	ssize_t size = read(jit->inotify_fd, events, sizeof events);

	for (ssize_t i = 0; i < size / (ssize_t)sizeof *events; i++)
		take_event(jit, &events[i]);
}

static void sweep(void *context, const ProcessTable *processes, int64_t now_ns)
{
	Jit *jit = context;
	GHashTableIter iterator;
	JitProcess *state;

	g_hash_table_iter_init(&iterator, jit->processes);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&state)) {
		if (!process_table_find(processes, state->facts.pid)) {
			g_hash_table_iter_remove(&iterator);
			forget(jit, state);
		} else if (now_ns - state->sampled_ns > IDLE_TIME_NS) {
			unfollow(jit, state);
		} else if (state->is_followed) {
			/* In case inotify has no watch to spare, or has lost events. */
			refresh(jit, state);
			jit_file_sweep(state->map, now_ns);
		}
	}
}

static void look_at_mappings(JitProcess *state, const Process *process)
{
	const GArray *mappings = process->space.mappings;

	state->space_version = process->space.version;
	for (guint i = 0; i < mappings->len; i++) {
		const Mapping *mapping = &g_array_index(mappings, Mapping, i);
		const HostModule *module = mapping->module;

		/* The kernel's own [vsyscall] page has no file either. */
		state->has_generated_code |=
			module->kind == MODULE_JIT && mapping->start < INT64_MAX;
		state->names_itself |= module->runtime && module->runtime->compiles;
	}
}

static JitProcess *state_of(Jit *jit, const Process *process)
{
	JitProcess *state = g_hash_table_lookup(jit->processes, GINT_TO_POINTER(process->pid));

	if (!state || state->image != process->image) {
		if (state)
			forget(jit, state);
		state = g_new0(JitProcess, 1);
		state->image = process->image;
		state->facts.pid = process->pid;
		g_hash_table_insert(jit->processes, GINT_TO_POINTER(process->pid), state);
	}
	if (!state->has_generated_code && state->space_version != process->space.version)
		look_at_mappings(state, process);
	return state;
}

static void follow(Jit *jit, JitProcess *state, const Process *process)
{
	if (!state->map) {
		int64_t lead_ns =
			procfs_clock_offset_ns(process->pid) - procfs_clock_offset_ns(getpid());

		state->map = jit_file_new(JIT_PERF_MAP, jit->inotify_fd, lead_ns);
		state->dump = jit_file_new(JIT_DUMP, jit->inotify_fd, lead_ns);
	}
	state->is_followed = true;
	state->searched_ns = 0;
	g_ptr_array_add(jit->followed, state);
	jit_search_init(&state->search, process->pid);
	state->facts.own_pid = state->search.own_pid;
}

/*
 * A runtime that writes both files says the same in them, so the larger one is left if it can be.
 */
static void search(Jit *jit, JitProcess *state, const Process *process, bool wants_dump)
{
	/* The time comes first: what is written while the agent is held up here is not yet read. */
	state->searched_ns = monotonic_ns();
	refresh(jit, state);

	JitFinding finding = jit_search_perf_map(&state->search, process, state->map);
	state->may_be_replaced &= finding != JIT_FOUND;
	if (wants_dump || !jit_file_is_open(state->map)) {
		JitFinding dump = jit_search_dump(&state->search, process, state->dump);

		if (finding == JIT_ABSENT || dump == JIT_FOUND)
			finding = dump;
	}
	state->facts.finding =
		finding == JIT_ABSENT && jit_file_is_open(state->map) ? JIT_FOUND : finding;
	keep_within_limits(jit, state);
}

static const JitCode *find_code(const JitProcess *state, uint64_t address, int64_t time_ns)
{
	const JitCode *code = jit_file_find(state->map, address, time_ns);

	return code ? code : jit_file_find(state->dump, address, time_ns);
}

static bool awaits_name(const Jit *jit, const FrameKey *key)
{
	const HostModule *module = key->kind == TRACE_FRAME_JIT && key->address
	                                   ? module_table_find(jit->modules, key->module)
	                                   : NULL;

	return module && module->kind == MODULE_JIT;
}

static size_t count_nameless(const Jit *jit, const MixedStack *stack)
{
	size_t count = 0;

	for (size_t i = 0; i < stack->key_count; i++)
		count += awaits_name(jit, &stack->keys[i]);
	return count;
}

static void look_up_frames(Jit *jit, const JitProcess *state, MixedStack *stack, int64_t time_ns)
{
	for (FrameKey *key = stack->keys; key < stack->keys + stack->key_count; key++) {
		const JitCode *code =
			awaits_name(jit, key) ? find_code(state, key->address, time_ns) : NULL;

		if (code)
			*key = jit_frames_key(jit->frames, code);
	}
}

static void name_frames(Jit *jit, JitProcess *state, MixedStack *stack)
{
	const Process *process = stack->process;
	int64_t time_ns = (int64_t)stack->raw->header->time_ns;
	bool has_generated_frames = count_nameless(jit, stack);

	/*
	 * The files are opened early, since they may go with the process. But a runtime that names
	 * its own code, from when the kernel knows the process, seldom needs them.
	 */
	if (state->names_itself && (!has_generated_frames || !stack->raw->header->table))
		return;
	state->sampled_ns = time_ns;
	if (!state->is_followed)
		follow(jit, state, process);
	if (!state->searched_ns || (state->may_be_replaced && time_ns > state->searched_ns))
		search(jit, state, process, false);
	if (!has_generated_frames)
		return;
	look_up_frames(jit, state, stack, time_ns);
	/* One search serves all the samples that were taken before it. */
	if (count_nameless(jit, stack) && time_ns > state->searched_ns) {
		search(jit, state, process, true);
		look_up_frames(jit, state, stack, time_ns);
	}
	/*
	 * A process that has ended cannot be searched, and a fork has its parent's code but no map.
	 */
	if (process->is_fork || (state->search.folder < 0 && !state->search.is_forbidden))
		return;
	state->facts.state = MAX(jit_file_state(state->map), jit_file_state(state->dump));
	state->facts.has_nameless_code = count_nameless(jit, stack);
	jit_advise(&jit->advisor, &state->facts, stack->perf_map_advice);
}

static void merge_frames(void *jit, MixedStack *stack)
{
	JitProcess *state = stack->key_count ? state_of(jit, stack->process) : NULL;

	if (!state || !state->has_generated_code)
		return;
	name_frames(jit, state, stack);
	/* All code with no name is one frame. */
	for (FrameKey *key = stack->keys; key < stack->keys + stack->key_count; key++)
		if (awaits_name(jit, key))
			key->address = 0;
}

static bool describe_frame(void *jit, const FrameKey *key, FrameDescription *out)
{
	return jit_frames_describe_frame(((Jit *)jit)->frames, key, out);
}

static bool describe_module(void *jit, uint32_t id, TraceModule *out)
{
	return jit_frames_describe_module(((Jit *)jit)->frames, id, out);
}

const Runtime perf_map_runtime = {
	.name = "JIT code",
	.start = start,
	.free = free_jit,
	.merge_frames = merge_frames,
	.describe_frame = describe_frame,
	.describe_module = describe_module,
	.catch_up = catch_up,
	.sweep = sweep,
};
