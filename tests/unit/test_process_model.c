/* The process table beside a model, on random histories. */
#include "tests/unit/process_scene.h"

enum { PROCESSES = 5, PAGES = 16, ROUNDS = 400, MOST_EVENTS = 100 };

/* The model knows each page by itself. */
typedef struct {
	char file; /* 0 if there is no code */
	int offset;
} Page;

typedef struct {
	unsigned threads; /* 0 if it is unknown */
	Page pages[PAGES];
} ModelProcess;

typedef struct {
	int64_t time_ns;
	bool is_blind;
	ModelProcess processes[PROCESSES];
} Model;

static void map_at_random(Scene *scene, GRand *random, pid_t pid, ModelProcess *process)
{
	int start = g_rand_int_range(random, 0, PAGES);
	int end = g_rand_int_range(random, start, PAGES) + 1;
	int offset = start + g_rand_int_range(random, 0, 2);
	char file = "abcj"[g_rand_int_range(random, 0, 4)];

	emit_map(scene, pid, start, end, file, offset);
	for (int page = start; process->threads && page < end; page++)
		process->pages[page] =
			(Page){ file, file == ANONYMOUS ? 0 : offset + page - start };
}

static void happen_at_random(Scene *scene, GRand *random, Model *model)
{
	int index = g_rand_int_range(random, 0, PROCESSES), dice = g_rand_int_range(random, 0, 500);
	int parent = (index + g_rand_int_range(random, 1, PROCESSES)) % PROCESSES;
	ModelProcess *process = &model->processes[index];
	pid_t pid = FIRST + index;

	if (dice == 0) {
		emit_plain(scene, EVENT_GAP, 0);
		model->is_blind = true;
	} else if (dice < 50) {
		emit_plain(scene, EVENT_EXEC, pid);
		bool is_kept = process->threads || pid_set_has(&scene->targets, pid);
		*process = (ModelProcess){ .threads = is_kept };
	} else if (dice < 90) {
		emit_fork(scene, FIRST + parent, pid);
		*process = model->processes[parent];
		process->threads = MIN(process->threads, 1);
	} else if (dice < 120) {
		emit_thread(scene, EVENT_FORK, pid);
		process->threads += process->threads > 0;
	} else if (dice < 150) {
		emit_thread(scene, EVENT_EXIT, pid);
		if (process->threads && --process->threads == 0)
			*process = (ModelProcess){ 0 };
	} else {
		map_at_random(scene, random, pid, process);
	}
	if (model->is_blind)
		*model = (Model){ .is_blind = true };
	model->time_ns = scene->last_ns;
}

static Page page_of(const Scene *scene, const Process *process, uint64_t address)
{
	const Mapping *mapping = process ? address_space_find(&process->space, address) : NULL;

	if (!mapping)
		return (Page){ 0 };
	char file = letter_of(scene, mapping->module);
	return (Page){ file,
		       file == ANONYMOUS ? 0 : (int)(mapping_offset_of(mapping, address) / PAGE) };
}

/* Gives the number of pages with code. */
static unsigned compare(Scene *scene, const Model *before, const Model *now)
{
	unsigned with_code = 0;

	for (int i = 0; i < PROCESSES; i++) {
		const Process *process = process_table_find(scene->table, FIRST + i);
		bool was_forgotten = take_forgotten(scene, FIRST + i);

		assert_int_equal(process != NULL, now->processes[i].threads > 0);
		for (uint64_t page = 0; page < PAGES; page++) {
			Page old = before->processes[i].pages[page];
			Page due = now->processes[i].pages[page];
			Page found = page_of(scene, process, page * PAGE);

			assert_int_equal(found.file, due.file);
			assert_int_equal(found.offset, due.offset);
			if (old.file && (old.file != due.file || old.offset != due.offset))
				assert_true(was_forgotten);
			with_code += found.file != 0;
		}
	}
	return with_code;
}

/* Each round's events have all happened before the table sees the first of its samples. */
TEST(random_histories_agree_with_a_model)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autofree Model *samples = g_new(Model, MOST_EVENTS);
	Scene *scene = scene_new(true);
	Model model = { 0 }, before = { 0 };
	unsigned with_code = 0, gaps = 0;

	pid_set_add(&scene->targets, SECOND);
	for (int round = 0; round < ROUNDS; round++) {
		int count = 0;

		for (int left = g_rand_int_range(random, 0, MOST_EVENTS); left >= 0; left--) {
			happen_at_random(scene, random, &model);
			if (!left || g_rand_int_range(random, 0, 8) == 0)
				samples[count++] = model;
		}
		for (int i = 0; i < count; i++) {
			process_table_advance(scene->table, samples[i].time_ns);
			with_code += compare(scene, &before, &samples[i]);
			before = samples[i];
		}
		gaps += model.is_blind;
		model.is_blind = false;
	}
	assert_true(with_code > 10000 && gaps > 10);
	scene_finish(scene);
}

RUN_TESTS(cmocka_unit_test(random_histories_agree_with_a_model))
