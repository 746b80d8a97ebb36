#include "agent/runtime/go/parked_stack.h"

#include "common/unwind/go.h"

enum { MAX_SITES = 1 << 14, MAX_ROOT_SIZE = 128, NOT_SAVED = -1 };

/* An UnwindRule cut down to what Go needs. Places are counted from the stack pointer. */
typedef struct {
	FrameKey key;
	RuleKind kind;
	int32_t size;
	int32_t caller_at; /* NOT_SAVED if it is in the link register */
	int32_t link_at;
	TaskState state;
	bool tells_state;
	bool is_programs; /* so a goroutine that has this frame is not the runtime's own */
	bool is_mark;
} Site;

struct GoSites {
	GHashTable *by_address; /* doubled, and one more if it is exact */
};

/* By the end of the name, as a package may be vendored. The outermost counts. */
static const struct {
	const char *name;
	TaskState state;
} WAITS[] = {
	{ "runtime.netpollblock", TASK_IO },
	{ "internal/poll.runtime_pollWait", TASK_IO },
	{ "runtime.semacquire1", TASK_LOCK },
	{ "golang.org/x/sync/semaphore.(*Weighted).Acquire", TASK_LOCK },
	/* A WaitGroup is built on a semaphore, but nobody holds it. */
	{ "sync.runtime_Semacquire", TASK_SLEEP },
	{ "sync.runtime_SemacquireWaitGroup", TASK_SLEEP },
};

GoSites *go_sites_new(void)
{
	GoSites sites = { g_hash_table_new_full(NULL, NULL, NULL, g_free) };

	return g_memdup2(&sites, sizeof sites);
}

void go_sites_free(GoSites *sites)
{
	if (!sites)
		return;
	g_hash_table_unref(sites->by_address);
	g_free(sites);
}

static int32_t place_of(const UnwindRule *rule, uint8_t number)
{
	if (number == NO_REGISTER || !rule->registers[number].load)
		return NOT_SAVED;
	return rule->registers[number].offset +
	       (rule->registers[number].base == BASE_CFA ? rule->cfa.offset : 0);
}

static void judge_name(Site *site, const char *name)
{
	site->is_programs =
		!g_str_has_prefix(name, "runtime.") || g_str_equal(name, "runtime.main");
	for (size_t i = 0; i < G_N_ELEMENTS(WAITS); i++) {
		if (g_str_has_suffix(name, WAITS[i].name)) {
			site->tells_state = true;
			site->state = WAITS[i].state;
		}
	}
}

/* False if the address is in no function of Go's. */
static bool read_site(const Mapping *mapping, uint64_t address, bool is_exact, Site *site)
{
	HostModule *module = mapping->module;
	uint64_t offset = mapping_offset_of(mapping, address), in_file;
	GoFunction function;

	if (!module_address_of(module, offset, &in_file))
		return false;
	const GoTable *table = unwind_table_go(module_unwind_table(module));

	if (!table || !go_table_find(table, in_file, &function))
		return false;
	/* No call comes before the first instruction of a goroutine that has yet to start. */
	is_exact |= in_file == function.start;
	const Arch *arch = arch_by_elf_machine(module->image->machine);
	g_autofree char *name =
		go_table_name(table, &(GoWindow){ .image = table->image }, function.name);
	UnwindRule rule = go_parked_rule(arch, table, &function, name, in_file - !is_exact);

	*site = (Site){
		.key = { module->id, is_exact ? TRACE_FRAME_EXACT : TRACE_FRAME_RETURN, offset },
		.kind = rule.kind,
		.size = rule.cfa.offset,
		.caller_at = place_of(&rule, arch->ip),
		.link_at = place_of(&rule, arch->link),
	};
	judge_name(site, name ?: "");
	return true;
}

static const Site *find_site(const GoParkedWalk *walk, uint64_t address, bool is_exact)
{
	GHashTable *known = walk->sites->by_address;
	void *key = GSIZE_TO_POINTER(2 * address + is_exact);
	Site *site = g_hash_table_lookup(known, key), read;

	if (site && site->key.module == walk->program->mapping->module->id)
		return site;
	/* It is new, or a plugin's. */
	const Mapping *mapping = address_space_find(&walk->query->process->space, address);

	if (!mapping)
		return NULL;
	go_wake_module(walk->modules, walk->query->process, mapping);
	if (site || !read_site(mapping, address, is_exact, &read))
		return site;
	read.is_mark = go_program_is_in(walk->program, GO_SWITCH_MARK, address);
	if (g_hash_table_size(known) == MAX_SITES)
		g_hash_table_remove_all(known);
	site = g_memdup2(&read, sizeof read);
	g_hash_table_insert(known, key, site);
	return site;
}

static StackEnd add_frames(const GoParkedWalk *walk, const Goroutine *goroutine,
                           const StackCopy *copy, Task *task)
{
	uint64_t sp = goroutine->sp, ip = goroutine->ip, link = goroutine->link;
	bool is_exact = false;

	for (size_t count = 0; count < MAX_WALKED_FRAMES; count++) {
		const Site *site = find_site(walk, ip, is_exact);

		if (!site)
			return STACK_NO_UNWIND_INFO;
		/* It only stands for the C code that has called back, on the thread's stack. */
		if (!site->is_mark)
			g_array_append_val(walk->frames, site->key);
		task->is_system &= !site->is_programs;
		if (site->tells_state && task->state != TASK_RUNNABLE)
			task->state = site->state;
		if (site->kind == RULE_ENTRY && goroutine->top - sp <= MAX_ROOT_SIZE)
			return STACK_WHOLE;
		if (site->kind != RULE_CALL && site->kind != RULE_SIGNAL)
			return STACK_BAD_UNWIND_INFO;
		ip = link;
		link = 0;
		if ((site->caller_at != NOT_SAVED &&
		     !stack_copy_read(copy, sp + site->caller_at, &ip)) ||
		    (site->link_at != NOT_SAVED &&
		     !stack_copy_read(copy, sp + site->link_at, &link)))
			return copy->own.address + copy->own.size < goroutine->top
			               ? STACK_TOO_DEEP
			               : STACK_BAD_UNWIND_INFO;
		sp += site->size;
		is_exact = site->kind == RULE_SIGNAL;
	}
	return STACK_TOO_DEEP;
}

void go_parked_walk(const GoParkedWalk *walk, const Goroutine *goroutine, MemoryCopy stack,
                    Task *task)
{
	GArray *frames = g_array_set_size(walk->frames, 0);

	task->is_system = true;
	task->end = add_frames(walk, goroutine, &(StackCopy){ .own = stack }, task);
	task->is_system &= task->end == STACK_WHOLE;
	if (frames->len > MAX_USER_FRAMES) {
		g_array_index(frames, FrameKey, LEAF_END_FRAMES) = walk->query->gap_key;
		g_array_remove_range(frames, LEAF_END_FRAMES + 1,
		                     frames->len - ROOT_END_FRAMES - LEAF_END_FRAMES - 1);
	}
	task->frames = (const FrameKey *)(void *)frames->data;
	task->frame_count = frames->len;
}
