#include "agent/source/events/generic_events.h"

#include "agent/source/events/pmus.h"

#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name

static const struct {
	uint32_t type;
	uint64_t config;
	const char *names[2];
} NAMED[] = {
	{ SOFTWARE(PAGE_FAULTS), { "page-faults", "faults" } },
	{ SOFTWARE(PAGE_FAULTS_MIN), { "minor-faults" } },
	{ SOFTWARE(PAGE_FAULTS_MAJ), { "major-faults" } },
	{ SOFTWARE(CONTEXT_SWITCHES), { "context-switches", "cs" } },
	{ SOFTWARE(CPU_MIGRATIONS), { "cpu-migrations", "migrations" } },
	{ SOFTWARE(CGROUP_SWITCHES), { "cgroup-switches" } },
	{ SOFTWARE(ALIGNMENT_FAULTS), { "alignment-faults" } },
	{ SOFTWARE(EMULATION_FAULTS), { "emulation-faults" } },
	/* Only the time of targets is kept, so the two clocks are one. */
	{ SOFTWARE(CPU_CLOCK), { "cpu-clock", "task-clock" } },
	{ HARDWARE(CPU_CYCLES), { "cycles", "cpu-cycles" } },
	{ HARDWARE(INSTRUCTIONS), { "instructions" } },
	{ HARDWARE(CACHE_REFERENCES), { "cache-references" } },
	{ HARDWARE(CACHE_MISSES), { "cache-misses" } },
	{ HARDWARE(BRANCH_INSTRUCTIONS), { "branches", "branch-instructions" } },
	{ HARDWARE(BRANCH_MISSES), { "branch-misses" } },
	{ HARDWARE(BUS_CYCLES), { "bus-cycles" } },
	{ HARDWARE(STALLED_CYCLES_FRONTEND),
	  { "stalled-cycles-frontend", "idle-cycles-frontend" } },
	{ HARDWARE(STALLED_CYCLES_BACKEND), { "stalled-cycles-backend", "idle-cycles-backend" } },
	{ HARDWARE(REF_CPU_CYCLES), { "ref-cycles" } },
};

/* Both in the kernel's order. */
static const char *const CACHES[PERF_COUNT_HW_CACHE_MAX] = { "L1-dcache", "L1-icache", "LLC",
	                                                     "dTLB",      "iTLB",      "branch",
	                                                     "node" };
static const char *const ACCESSES[PERF_COUNT_HW_CACHE_OP_MAX][PERF_COUNT_HW_CACHE_RESULT_MAX] = {
	{ "loads", "load-misses" },
	{ "stores", "store-misses" },
	{ "prefetches", "prefetch-misses" },
};

typedef struct {
	char name[32];
	EventCode code;
} GenericEvent;

static void add_cache_events(GArray *all, uint64_t cache)
{
	for (uint64_t access = 0; access < G_N_ELEMENTS(ACCESSES); access++) {
		for (uint64_t result = 0; result < G_N_ELEMENTS(*ACCESSES); result++) {
			GenericEvent event = { .code = { PERF_TYPE_HW_CACHE,
				                         { cache | access << 8 | result << 16 } } };

			g_snprintf(event.name, sizeof event.name, "%s-%s", CACHES[cache],
			           ACCESSES[access][result]);
			g_array_append_val(all, event);
		}
	}
}

static GArray *list_all(void)
{
	GArray *all = g_array_new(FALSE, FALSE, sizeof(GenericEvent));

	for (size_t i = 0; i < G_N_ELEMENTS(NAMED); i++) {
		for (size_t j = 0; j < G_N_ELEMENTS(NAMED[i].names) && NAMED[i].names[j]; j++) {
			GenericEvent event = { .code = { NAMED[i].type, { NAMED[i].config } } };

			g_strlcpy(event.name, NAMED[i].names[j], sizeof event.name);
			g_array_append_val(all, event);
		}
	}
	for (size_t cache = 0; cache < G_N_ELEMENTS(CACHES); cache++)
		add_cache_events(all, cache);
	return all;
}

static bool find_code(const char *name, EventCode *code)
{
	g_autoptr(GArray) all = list_all();

	for (guint i = 0; i < all->len; i++) {
		*code = g_array_index(all, GenericEvent, i).code;
		if (g_ascii_strcasecmp(name, g_array_index(all, GenericEvent, i).name) == 0)
			return true;
	}
	*code = (EventCode){ .type = PERF_TYPE_RAW };
	return *name == 'r' &&
	       g_ascii_string_to_unsigned(name + 1, 16, 0, UINT64_MAX, &code->config[0], NULL);
}

static void add_code_for_each_core(Event *event, EventCode code)
{
	g_autoptr(GArray) types = pmus_list_core_types(PMUS_FOLDER);

	for (guint i = 0; types->len > 1 && i < types->len; i++) {
		EventCode own = code;

		if (code.type == PERF_TYPE_RAW)
			own.type = g_array_index(types, uint32_t, i);
		else
			own.config[0] |= (uint64_t)g_array_index(types, uint32_t, i)
			                 << PERF_PMU_TYPE_SHIFT;
		event_add_code(event, own);
	}
}

static bool is_incessant(EventCode code)
{
	const uint64_t rare = 1 << PERF_COUNT_HW_CACHE_REFERENCES |
	                      1 << PERF_COUNT_HW_CACHE_MISSES | 1 << PERF_COUNT_HW_BRANCH_MISSES;

	return code.type == PERF_TYPE_SOFTWARE
	               ? code.config[0] == PERF_COUNT_SW_CPU_CLOCK
	               : code.type == PERF_TYPE_HARDWARE && !(rare >> code.config[0] & 1);
}

bool generic_events_find(const char *name, Event *event)
{
	EventCode code;

	if (!find_code(name, &code))
		return false;
	event->kind = code.type == PERF_TYPE_SOFTWARE && code.config[0] != PERF_COUNT_SW_CPU_CLOCK
	                      ? SOFTWARE_EVENT
	                      : COUNTER_EVENT;
	event->is_incessant = is_incessant(code);
	if (code.type != PERF_TYPE_SOFTWARE)
		add_code_for_each_core(event, code);
	event_add_code(event, code);
	return true;
}

void generic_events_list(GPtrArray *names)
{
	g_autoptr(GArray) all = list_all();

	for (guint i = 0; i < all->len; i++)
		g_ptr_array_add(names, g_strdup(g_array_index(all, GenericEvent, i).name));
}
