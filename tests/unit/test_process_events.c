/* The process table through forks, execs, exits and lost events. */
#include "tests/unit/process_scene.h"

TEST(a_late_sample_meets_the_mappings_of_its_own_time)
{
	Scene *scene = scene_new(true);
	int64_t times[4];

	times[0] = emit_plain(scene, EVENT_EXEC, FIRST);
	times[1] = emit_map(scene, FIRST, 1, 2, 'a', 0);
	times[2] = emit_map(scene, FIRST, 1, 2, 'b', 0);
	times[3] = emit_plain(scene, EVENT_EXIT, FIRST);

	assert_false(process_table_advance(scene->table, times[0] - 1));
	assert_code(scene, FIRST, "unknown");
	assert_true(process_table_advance(scene->table, times[1] - 1));
	assert_code(scene, FIRST, "");
	assert_true(process_table_advance(scene->table, times[1]));
	assert_code(scene, FIRST, "1-2:a+0");
	assert_true(process_table_advance(scene->table, times[2]));
	assert_code(scene, FIRST, "1-2:b+0");
	assert_false(process_table_advance(scene->table, times[1]));
	assert_code(scene, FIRST, "1-2:b+0");
	assert_false(process_table_advance(scene->table, times[3]));
	assert_code(scene, FIRST, "unknown");
	assert_int_equal(scene->observed->len, 4);
	assert_memory_equal(scene->observed->data, times, sizeof times);
	scene_finish(scene);
}

TEST(an_event_that_is_read_late_goes_before_later_ones_that_wait)
{
	Scene *scene = scene_with_program(true);
	int64_t sample_ns = next_moment(scene);

	emit_map(scene, FIRST, 1, 3, 'b', 0);
	ProcessEvent slow = g_array_index(scene->unread, ProcessEvent, 0);
	g_array_set_size(scene->unread, 0);
	emit_map(scene, FIRST, 2, 4, 'c', 0);
	process_table_advance(scene->table, sample_ns);
	g_array_append_val(scene->unread, slow);
	catch_up(scene);

	assert_code(scene, FIRST, "1-2:b+0 2-4:c+0 10-20:a+0");
	scene_finish(scene);
}

TEST(other_processes_are_observed_but_not_kept)
{
	Scene *scene = scene_new(true);

	emit_plain(scene, EVENT_EXEC, SECOND);
	emit_map(scene, SECOND, 1, 2, 'a', 0);
	emit_fork(scene, SECOND, THIRD);

	assert_false(catch_up(scene));
	assert_null(process_table_list(scene->table));
	assert_int_equal(scene->observed->len, 3);
	scene_finish(scene);
}

TEST(a_child_has_a_copy_of_its_parents_code)
{
	Scene *scene = scene_with_program(true);
	int64_t fork_ns = emit_fork(scene, FIRST, SECOND);

	emit_map(scene, FIRST, 1, 2, 'b', 0);
	emit_map(scene, SECOND, 1, 2, 'c', 0);
	catch_up(scene);

	const Process *child = process_table_find(scene->table, SECOND);
	assert_code(scene, FIRST, "1-2:b+0 10-20:a+0");
	assert_code(scene, SECOND, "1-2:c+0 10-20:a+0");
	assert_true(child->is_fork);
	assert_int_equal(child->parent_pid, FIRST);
	assert_int_equal(child->known_since_ns, fork_ns);
	assert_int_equal(module_at(scene, SECOND, 10)->users, 2);
	scene_finish(scene);
}

TEST(without_children_only_a_fork_that_is_a_target_is_kept)
{
	Scene *scene = scene_with_program(false);

	pid_set_add(&scene->targets, THIRD);
	emit_fork(scene, FIRST, SECOND);
	emit_fork(scene, FIRST, THIRD);
	catch_up(scene);

	assert_code(scene, SECOND, "unknown");
	assert_code(scene, THIRD, "10-20:a+0");
	scene_finish(scene);
}

TEST(exec_begins_anew_and_its_first_file_is_the_program)
{
	Scene *scene = scene_with_program(true);

	emit_fork(scene, FIRST, SECOND);
	emit_thread(scene, EVENT_FORK, SECOND);
	emit_plain(scene, EVENT_EXEC, SECOND);
	emit_map(scene, SECOND, 1, 2, ANONYMOUS, 0);
	emit_map(scene, SECOND, 2, 3, 'b', 0);
	emit_map(scene, SECOND, 3, 4, 'c', 0);
	catch_up(scene);

	const Process *process = process_table_find(scene->table, SECOND);
	assert_code(scene, SECOND, "1-2:j 2-3:b+0 3-4:c+0");
	assert_int_equal(take_forgotten(scene, SECOND), 1);
	assert_false(process->is_fork);
	assert_int_equal(process->parent_pid, FIRST);
	assert_int_equal(process->thread_count, 1);
	assert_false(module_at(scene, SECOND, 1)->is_executable);
	assert_true(module_at(scene, SECOND, 2)->is_executable);
	assert_false(module_at(scene, SECOND, 3)->is_executable);
	scene_finish(scene);
}

TEST(a_process_ends_with_its_last_thread_and_its_files_are_closed)
{
	Scene *scene = scene_with_program(true);
	const HostModule *program = module_at(scene, FIRST, 10);

	emit_thread(scene, EVENT_FORK, FIRST);
	emit_plain(scene, EVENT_EXIT, FIRST);
	catch_up(scene);
	assert_code(scene, FIRST, "10-20:a+0");
	assert_true(module_is_open(program));
	assert_int_equal(take_forgotten(scene, FIRST), 0);

	emit_thread(scene, EVENT_EXIT, FIRST);
	catch_up(scene);
	assert_code(scene, FIRST, "unknown");
	assert_false(module_is_open(program));
	assert_int_equal(take_forgotten(scene, FIRST), 1);
	scene_finish(scene);
}

TEST(a_reused_pid_keeps_nothing_though_no_exit_was_seen)
{
	Scene *scene = scene_with_program(true);

	emit_fork(scene, FIRST, SECOND);
	emit_map(scene, SECOND, 1, 2, 'b', 0);
	emit_fork(scene, FIRST, SECOND);
	catch_up(scene);
	assert_code(scene, SECOND, "10-20:a+0");
	assert_int_equal(take_forgotten(scene, SECOND), 1);

	emit_fork(scene, THIRD, SECOND);
	catch_up(scene);
	assert_code(scene, SECOND, "unknown");
	assert_int_equal(take_forgotten(scene, SECOND), 1);
	scene_finish(scene);
}

TEST(after_lost_events_nothing_is_believed_until_the_loss_was_noticed)
{
	Scene *scene = scene_with_program(true);

	emit_fork(scene, FIRST, SECOND);
	emit_plain(scene, EVENT_GAP, 0);
	emit_plain(scene, EVENT_EXEC, FIRST);
	process_table_advance(scene->table, scene->last_ns);
	assert_null(process_table_list(scene->table));
	assert_int_equal(take_forgotten(scene, FIRST), 1);
	assert_int_equal(take_forgotten(scene, SECOND), 1);
	assert_null(process_table_track(scene->table, getpid(), 0));

	emit_plain(scene, EVENT_EXEC, FIRST);
	catch_up(scene);
	assert_code(scene, FIRST, "");
	assert_non_null(process_table_track(scene->table, getpid(), 0));
	scene_finish(scene);
}

RUN_TESTS(cmocka_unit_test(a_late_sample_meets_the_mappings_of_its_own_time),
          cmocka_unit_test(an_event_that_is_read_late_goes_before_later_ones_that_wait),
          cmocka_unit_test(other_processes_are_observed_but_not_kept),
          cmocka_unit_test(a_child_has_a_copy_of_its_parents_code),
          cmocka_unit_test(without_children_only_a_fork_that_is_a_target_is_kept),
          cmocka_unit_test(exec_begins_anew_and_its_first_file_is_the_program),
          cmocka_unit_test(a_process_ends_with_its_last_thread_and_its_files_are_closed),
          cmocka_unit_test(a_reused_pid_keeps_nothing_though_no_exit_was_seen),
          cmocka_unit_test(after_lost_events_nothing_is_believed_until_the_loss_was_noticed))
