/*
 * A round has two parts, each with a share of the time: the roster's watched goroutines, and the
 * crowd of all others. Each part draws by lot until it has all or its time is up, and those drawn
 * stand for the rest of that part. Who is in which part is settled before the draws, so on average
 * every stack gets its true number.
 */
#include "agent/runtime/go/tasks.h"

#include "agent/runtime/go/label_set.h"
#include "agent/runtime/task_groups.h"
#include "common/base/clock.h"

enum {
	MAX_TRIES = 6,
	/* Of the crowd's plain goroutines, a repeated query reads the stack of one in so many. */
	PLAIN_STRIDE = 31,
	LEAST_PLAIN = 16, /* but of about this many, if the crowd is small */
};

typedef struct {
	GoRoster *roster;
	GoReader *reader;
	const TaskQuery *query;
	GoParkedWalk walk;
	GByteArray *buffer;
	GPtrArray *labels;
	TaskGroups *groups;
	int64_t now_ns;
} Round;

static int64_t cpu_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

void go_tasks_clear(GoTasks *tasks)
{
	go_roster_clear(&tasks->roster);
	go_sites_free(tasks->sites);
}

static void add_goroutine(Round *round, Goroutine goroutine, double weight)
{
	Task task = { .weight = weight, .end = STACK_UNREADABLE };
	MemoryCopy stack;
	bool is_read = false;

	for (int tries = 0; !is_read && tries < MAX_TRIES; tries++)
		is_read = go_reader_copy(round->reader, &goroutine, round->buffer, &stack) &&
		          (!goroutine_is_parked(&goroutine) || !goroutine.labels ||
		           go_label_set_read(round->reader, &goroutine, round->labels));
	if (goroutine.status == GO_DEAD)
		return;
	task.state = goroutine.status == GO_ON_THREAD  ? TASK_RUNNING
	             : goroutine.status == GO_RUNNABLE ? TASK_RUNNABLE
	                                               : TASK_SLEEP;
	if (is_read && goroutine_is_parked(&goroutine)) {
		go_parked_walk(&round->walk, &goroutine, stack, &task);
		task.labels = goroutine.labels ? (const char *const *)round->labels->pdata : NULL;
	}
	task_groups_add(round->groups, &task);
}

static bool glance_at(Round *round, uint32_t first, size_t count, Goroutine *goroutines)
{
	uint64_t addresses[GO_MAX_GLANCES];

	if (!go_reader_find(round->reader, first, count, addresses))
		return false;
	go_reader_glance(round->reader, addresses, count, goroutines);
	return true;
}

/* Shows the roster the goroutines that it has never seen. */
static void survey(Round *round, int64_t end_ns)
{
	Goroutine goroutines[GO_MAX_GLANCES];
	uint32_t first;

	for (size_t count;
	     cpu_ns() < end_ns && (count = go_roster_take_unseen(round->roster, &first));) {
		if (!glance_at(round, first, count, goroutines))
			return;
		for (size_t i = 0; i < count; i++)
			if (!go_roster_is_watched(round->roster, first + i))
				go_roster_note(round->roster, first + i, &goroutines[i],
				               round->now_ns);
	}
}

static double draw_watched(Round *round, int64_t end_ns)
{
	GoWatch *watches = (GoWatch *)(void *)round->roster->watches->data;
	size_t total = round->roster->watches->len, drawn = 0;

	while (drawn < total && (!drawn || cpu_ns() < end_ns)) {
		size_t count = MIN(total - drawn, GO_MAX_GLANCES);
		uint64_t addresses[GO_MAX_GLANCES];
		Goroutine goroutines[GO_MAX_GLANCES];

		for (size_t i = 0; i < count; i++) {
			GoWatch *lot = &watches[g_random_int_range((int)(drawn + i), (int)total)];
			GoWatch watch = *lot;

			*lot = watches[drawn + i];
			watches[drawn + i] = watch;
			addresses[i] = watch.address;
		}
		go_reader_glance(round->reader, addresses, count, goroutines);
		for (size_t i = 0; i < count; i++, drawn++)
			if (go_roster_note_watched(round->roster, &watches[drawn], &goroutines[i],
			                           round->now_ns) ||
			    goroutines[i].status != GO_DEAD)
				add_goroutine(round, goroutines[i], 1);
	}
	return task_groups_hand_over(round->groups, (double)total / (double)MAX(drawn, 1),
	                             round->query);
}

/* Steps of this size go through all of `count` places, and any few of them are spread evenly. */
static uint32_t even_step(uint32_t count)
{
	for (uint32_t step = (uint32_t)(count * 0.618034);; step++) {
		uint32_t divisor = step, rest = count;

		while (rest) {
			uint32_t next = divisor % rest;

			divisor = rest;
			rest = next;
		}
		if (divisor == 1)
			return step;
	}
}

static double draw_crowd(Round *round, int64_t end_ns, double *scale)
{
	uint32_t length = round->reader->length, total = length - round->roster->watches->len;
	uint32_t lots = (length + GO_MAX_GLANCES - 1) / GO_MAX_GLANCES, step = even_step(lots);
	uint32_t lot = g_random_int_range(0, (int)lots), drawn = 0;
	uint32_t stride =
		round->query->is_repeated ? CLAMP(total / LEAST_PLAIN, 1, PLAIN_STRIDE) : 1;
	uint32_t plain = g_random_int_range(0, (int)stride);

	for (uint32_t done = 0; done < lots && drawn < total && (!drawn || cpu_ns() < end_ns);
	     done++) {
		lot = (lot + step) % lots;
		uint32_t first = lot * GO_MAX_GLANCES, count = MIN(length - first, GO_MAX_GLANCES);
		Goroutine goroutines[GO_MAX_GLANCES];

		if (!glance_at(round, first, count, goroutines))
			break;
		for (uint32_t i = 0; i < count; i++) {
			if (go_roster_is_watched(round->roster, first + i))
				continue;
			drawn++;
			if (go_roster_note(round->roster, first + i, &goroutines[i], round->now_ns))
				add_goroutine(round, goroutines[i], 1);
			else if (goroutines[i].status != GO_DEAD && ++plain % stride == 0)
				add_goroutine(round, goroutines[i], stride);
		}
	}
	*scale = (double)total / MAX(drawn, 1);
	return task_groups_hand_over(round->groups, *scale, round->query);
}

size_t go_tasks_list(GoTasks *tasks, GoReader *reader, ModuleTable *modules, const TaskQuery *query)
{
	/* The runtime's list never shrinks, so a shorter one was not read right. */
	if (!reader->length ||
	    (tasks->roster.entries && reader->length < tasks->roster.entries->len))
		return 0;
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(FrameKey));
	g_autoptr(GByteArray) buffer = g_byte_array_new();
	g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(TaskGroups) groups = task_groups_new();

	tasks->sites = tasks->sites ?: go_sites_new();
	Round round = { &tasks->roster, reader,
		        query,          { tasks->sites, modules, reader->program, query, frames },
		        buffer,         labels,
		        groups,         monotonic_ns() };
	int64_t start_ns = cpu_ns(), spare_ns = query->spare_ns ? *query->spare_ns : 0;

	go_wake_module(modules, query->process, reader->program->mapping);
	go_roster_update(round.roster, reader->length, round.now_ns);
	survey(&round, start_ns + spare_ns + query->limit_ns / 2);
	spare_ns = MIN(spare_ns, cpu_ns() - start_ns);
	if (query->spare_ns)
		*query->spare_ns -= spare_ns;
	int64_t end_ns = start_ns + spare_ns + query->limit_ns;
	double count = draw_watched(&round, end_ns - (end_ns - cpu_ns()) / 3);

	/* Short rounds come more often. That sharpens the watched, and is the same to the crowd. */
	if (query->is_repeated)
		end_ns = cpu_ns() + query->limit_ns / 5;
	return (size_t)(count + draw_crowd(&round, end_ns, &tasks->crowd_scale) + 0.5);
}
