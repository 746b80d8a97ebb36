/* Processes that the table reads from /proc: this one, and a child. */
#include "tests/unit/process_scene.h"

#include <sys/wait.h>

static uint64_t first_page(const Scene *scene, char file)
{
	return scene->files[file - 'a'].start / PAGE;
}

/* Tells of a mapping that this process really has. */
static void emit_own_map(Scene *scene, char file)
{
	const MappedRange *range = &scene->files[file - 'a'];

	emit_map(scene, getpid(), range->start / PAGE, range->end / PAGE, file,
	         range->offset / PAGE);
}

TEST(a_running_process_is_read_once)
{
	Scene *scene = scene_new(true);
	const Process *process = process_table_track(scene->table, getpid(), 0);
	g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);

	assert_non_null(process);
	const HostModule *own = module_at(scene, getpid(), (uintptr_t)first_page / PAGE);
	const HostModule *library = module_at(scene, getpid(), (uintptr_t)g_strdup_printf / PAGE);
	assert_string_equal(own->path, program);
	assert_true(own->is_executable && module_is_open(own));
	assert_non_null(strstr(library->path, "/libglib-2.0.so"));
	assert_false(library->is_executable);
	assert_null(module_at(scene, getpid(), (uintptr_t)scene / PAGE));

	assert_ptr_equal(process_table_track(scene->table, getpid(), 0), process);
	assert_int_equal(take_forgotten(scene, getpid()), 0);
	assert_null(process_table_track(scene->table, FIRST, 0));
	scene_finish(scene);
}

TEST(another_image_is_read_again_though_no_exec_was_seen)
{
	static const uint64_t images[] = { 7, 7, 0, 8 };
	Scene *scene = scene_new(true);

	for (size_t i = 0; i < G_N_ELEMENTS(images); i++) {
		const Process *process = process_table_track(scene->table, getpid(), images[i]);

		assert_int_equal(process->image, images[i] ?: 7);
		assert_int_equal(take_forgotten(scene, getpid()), images[i] == 8);
	}
	scene_finish(scene);
}

TEST(a_file_that_was_mapped_after_the_sample_is_taken_back)
{
	Scene *scene = scene_new(true);

	emit_own_map(scene, 'b');
	emit_plain(scene, EVENT_EXEC, FIRST);
	emit_thread(scene, EVENT_FORK, getpid());
	assert_non_null(process_table_track(scene->table, getpid(), 0));
	assert_non_null(module_at(scene, getpid(), first_page(scene, 'a')));
	assert_null(module_at(scene, getpid(), first_page(scene, 'b')));

	catch_up(scene);
	assert_int_equal(letter_of(scene, module_at(scene, getpid(), first_page(scene, 'b'))), 'b');
	scene_finish(scene);
}

TEST(an_exec_a_reused_pid_or_a_gap_cannot_be_taken_back)
{
	static const ProcessEventKind kinds[] = { EVENT_EXEC, EVENT_FORK, EVENT_GAP };

	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		Scene *scene = scene_new(true);

		emit_plain(scene, kinds[i], kinds[i] == EVENT_GAP ? 0 : getpid());
		assert_null(process_table_track(scene->table, getpid(), 0));
		assert_null(process_table_list(scene->table));
		scene_finish(scene);
	}
}

TEST(a_target_inherits_from_a_parent_that_was_not_known)
{
	Scene *scene = scene_new(true);

	emit_fork(scene, getpid(), FIRST);
	assert_true(catch_up(scene));

	assert_int_equal(letter_of(scene, module_at(scene, FIRST, first_page(scene, 'b'))), 'b');
	scene_finish(scene);
}

TEST(what_was_passed_over_without_budget_is_read_later)
{
	Scene *scene = scene_new(true);
	uint64_t page = first_page(scene, 'b');

	pid_set_add(&scene->targets, getpid());
	process_table_set_frugal(scene->table, true);
	assert_null(process_table_track(scene->table, getpid(), 0));
	emit_plain(scene, EVENT_EXEC, getpid());
	emit_own_map(scene, 'b');
	emit_fork(scene, getpid(), SECOND);
	catch_up(scene);
	assert_non_null(process_table_track(scene->table, getpid(), 0));
	assert_true(module_is_unread(module_at(scene, getpid(), page)));
	assert_true(process_table_find(scene->table, SECOND)->has_unread_code);

	process_table_set_frugal(scene->table, false);
	assert_false(process_table_track(scene->table, getpid(), 0)->has_unread_code);
	assert_int_equal(letter_of(scene, module_at(scene, getpid(), page)), 'b');
	scene_finish(scene);
}

static bool survives_a_sweep(Scene *scene, pid_t pid)
{
	process_table_sweep(scene->table);
	return process_table_find(scene->table, pid);
}

/* The threads of a process that was found running are not counted, so no exit is the last. */
TEST(the_second_sweep_after_its_end_forgets_a_process)
{
	int lifeline[2];
	char byte;

	assert_return_code(pipe(lifeline), 0);
	pid_t child = fork();
	assert_return_code(child, 0);
	if (!child) {
		close(lifeline[1]);
		_exit((int)read(lifeline[0], &byte, 1));
	}
	close(lifeline[0]);

	Scene *scene = scene_new(true);
	assert_non_null(process_table_track(scene->table, child, 0));
	emit_thread(scene, EVENT_FORK, child);
	emit_thread(scene, EVENT_EXIT, child);
	catch_up(scene);
	assert_true(survives_a_sweep(scene, child));
	assert_true(survives_a_sweep(scene, child));

	close(lifeline[1]);
	assert_int_equal(waitpid(child, NULL, 0), child);
	emit_plain(scene, EVENT_EXIT, child);
	catch_up(scene);
	assert_true(survives_a_sweep(scene, child));
	assert_int_equal(take_forgotten(scene, child), 0);
	assert_false(survives_a_sweep(scene, child));
	assert_int_equal(take_forgotten(scene, child), 1);
	scene_finish(scene);
}

TEST(a_process_that_is_gone_stays_until_the_table_reaches_its_exit)
{
	Scene *scene = scene_with_program(true);

	assert_true(survives_a_sweep(scene, FIRST));
	assert_true(survives_a_sweep(scene, FIRST));
	scene_finish(scene);
}

RUN_TESTS(cmocka_unit_test(a_running_process_is_read_once),
          cmocka_unit_test(another_image_is_read_again_though_no_exec_was_seen),
          cmocka_unit_test(a_file_that_was_mapped_after_the_sample_is_taken_back),
          cmocka_unit_test(an_exec_a_reused_pid_or_a_gap_cannot_be_taken_back),
          cmocka_unit_test(a_target_inherits_from_a_parent_that_was_not_known),
          cmocka_unit_test(what_was_passed_over_without_budget_is_read_later),
          cmocka_unit_test(the_second_sweep_after_its_end_forgets_a_process),
          cmocka_unit_test(a_process_that_is_gone_stays_until_the_table_reaches_its_exit))
