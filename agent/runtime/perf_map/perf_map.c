/* Any JIT that writes a perf map or a jitdump: names its code as it was at each sample's time. */
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "agent/process/procfs.h"
#include "agent/runtime/perf_map/dialect.h"
#include "agent/runtime/perf_map/jit_frames.h"
#include "common/base/clock.h"
#include "common/base/fd.h"

#define IDLE_TIME_NS (600 * NS_PER_SECOND)

enum { MAX_FOLLOWED = 512, MAX_MEMORY = 256 << 20, FACTS_WINDOW = 1000 };

typedef struct {
	uint64_t image;
	uint32_t space_version;
	bool has_generated_code;
	int64_t sampled_ns;

	bool is_followed; /* then the search and the files are in use */
	const JitDialect *dialect;
	int64_t searched_ns;
	bool may_be_replaced; /* its map has been removed or renamed */
	JitSearch search;
	JitFile *map;
	JitFile *dump;
	JitFacts facts;
} JitProcess;

typedef struct {
	int inotify_fd;
	GHashTable *processes; /* by PID */
	GPtrArray *followed;
	JitFrames *frames;
	JitAdvisor advisor;
	FrameKey keys[TRACE_MAX_USER_FRAMES];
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

/* The kernel's own [vsyscall] page has no file either. */
static bool has_generated_code(const Process *process)
{
	const GArray *mappings = process->space.mappings;

	for (guint i = 0; i < mappings->len; i++) {
		const Mapping *mapping = &g_array_index(mappings, Mapping, i);

		if (mapping->module->kind == MODULE_JIT && mapping->start < INT64_MAX)
			return true;
	}
	return false;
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
	if (!state->has_generated_code && state->space_version != process->space.version) {
		state->space_version = process->space.version;
		state->has_generated_code = has_generated_code(process);
	}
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
	state->dialect = jit_dialect_of(process);
	state->facts.lacks_stack_flag = jit_dialect_lacks_stack_flag(state->dialect, process->pid);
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

static const JitCode *find_file_code(JitProcess *state, HostModule *module, uint64_t address,
                                     int64_t time_ns)
{
	const JitDialect *dialect = state->dialect;
	const JitCode *code = dialect->names_file_code ? find_code(state, address, time_ns) : NULL;

	if (!code || !dialect->names_file_code(code, &state->facts))
		return NULL;
	return module_is_open(module) && symbol_table_is_full(module_symbols(module)) ? NULL : code;
}

typedef struct {
	unsigned generated;
	unsigned nameless;
} FrameCounts;

/* Fills in `keys`, with zeros for a frame that has no name. */
static FrameCounts look_up_frames(Jit *jit, JitProcess *state, MixedStack *stack, int64_t time_ns)
{
	const JitDialect *dialect = state->dialect;
	FrameCounts counts = { 0 };
	const JitCode *code = NULL;

	for (size_t i = 0; i < stack->key_count; i++) {
		uint64_t address = user_frame_lookup_address(stack->native->frames[i]);
		const Mapping *mapping = address_space_find(&stack->process->space, address);

		if (mapping && mapping->module->kind == MODULE_JIT) {
			code = find_code(state, address, time_ns);
			counts.generated++;
			counts.nameless += !code;
		} else {
			code = mapping ? find_file_code(state, mapping->module, address, time_ns)
			               : NULL;
		}
		jit->keys[i] = code ? jit_frames_key(jit->frames, code) : (FrameKey){ 0 };
	}
	if (code && dialect->end_at_root)
		dialect->end_at_root(code, stack);
	return counts;
}

static void count_sample(JitProcess *state, FrameCounts counts, StackEnd end)
{
	JitFacts *facts = &state->facts;

	if (facts->samples == FACTS_WINDOW)
		facts->samples = facts->nameless_samples = facts->truncated_samples = 0;
	facts->has_perf_map = jit_file_is_open(state->map);
	facts->samples++;
	facts->nameless_samples += counts.nameless && facts->finding == JIT_FOUND;
	facts->truncated_samples += end == STACK_NO_UNWIND_INFO;
	facts->state = MAX(jit_file_state(state->map), jit_file_state(state->dump));
}

static void name_frames(void *context, MixedStack *stack)
{
	Jit *jit = context;
	const Process *process = stack->process;
	int64_t time_ns = (int64_t)stack->raw->header->time_ns;
	bool is_wanted = stack->key_count && !stack->names_own_code &&
	                 !runtime_walks_own_code(stack->raw->header->runtime);
	JitProcess *state = is_wanted ? state_of(jit, process) : NULL;

	if (!state)
		return;
	state->sampled_ns = time_ns;
	if (!state->has_generated_code)
		return;
	if (!state->is_followed)
		follow(jit, state, process);
	if (!state->searched_ns || (state->may_be_replaced && time_ns > state->searched_ns))
		search(jit, state, process, false);

	FrameCounts counts = look_up_frames(jit, state, stack, time_ns);
	/* One search serves all the samples that were taken before it. */
	if (counts.nameless && time_ns > state->searched_ns) {
		search(jit, state, process, true);
		counts = look_up_frames(jit, state, stack, time_ns);
	}
	for (size_t i = 0; i < stack->key_count; i++)
		if (jit->keys[i].module)
			stack->keys[i] = jit->keys[i];
	/*
	 * A process that has ended cannot be searched, and a fork has its parent's flags but no
	 * map.
	 */
	if (counts.generated && !process->is_fork &&
	    (state->search.folder >= 0 || state->search.is_forbidden)) {
		count_sample(state, counts, stack->end);
		jit_advise_on_file(&jit->advisor, &state->facts);
		if (state->dialect->advise)
			state->dialect->advise(&jit->advisor, &state->facts);
	}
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
	.name_frames = name_frames,
	.describe_frame = describe_frame,
	.describe_module = describe_module,
	.catch_up = catch_up,
	.sweep = sweep,
};
