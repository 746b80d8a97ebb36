/* Mappings that replace or split others. */
#include "tests/unit/process_scene.h"

TEST(a_mapping_takes_its_range_from_whatever_was_there)
{
	static const struct {
		unsigned start, end;
		char file;
		unsigned offset;
		const char *code;
		unsigned program_users;
		bool replaces;
	} cases[] = {
		{ 5, 10, 'b', 1, "5-10:b+1 10-20:a+0", 1, false },
		{ 20, 25, 'b', 1, "10-20:a+0 20-25:b+1", 1, false },
		{ 5, 12, 'b', 1, "5-12:b+1 12-20:a+2", 1, true },
		{ 18, 25, 'b', 1, "10-18:a+0 18-25:b+1", 1, true },
		{ 12, 15, 'b', 1, "10-12:a+0 12-15:b+1 15-20:a+5", 2, true },
		{ 10, 20, 'b', 0, "10-20:b+0", 0, true },
		{ 5, 25, ANONYMOUS, 7, "5-25:j", 0, true },
		{ 12, 15, 'a', 2, "10-20:a+0", 1, false },
		{ 12, 25, 'a', 2, "10-12:a+0 12-25:a+2", 2, false },
		{ 12, 15, 'a', 3, "10-12:a+0 12-15:a+3 15-20:a+5", 3, true },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		Scene *scene = scene_with_program(true);
		const HostModule *program = module_at(scene, FIRST, 10);
		const Process *process = process_table_find(scene->table, FIRST);
		int64_t map_ns = emit_map(scene, FIRST, cases[i].start, cases[i].end, cases[i].file,
		                          cases[i].offset);

		assert_int_equal(catch_up(scene), cases[i].file != ANONYMOUS);
		assert_code(scene, FIRST, cases[i].code);
		assert_int_equal(program->users, cases[i].program_users);
		assert_int_equal(take_forgotten(scene, FIRST), cases[i].replaces);
		assert_int_equal(process->stale_until_ns > map_ns, cases[i].replaces);
		scene_finish(scene);
	}
}

TEST(a_change_of_protection_in_generated_code_changes_nothing)
{
	Scene *scene = scene_with_program(true);
	const AddressSpace *space = &process_table_find(scene->table, FIRST)->space;
	uint32_t first_version = space->version;

	emit_map(scene, FIRST, 15, 30, ANONYMOUS, 15);
	catch_up(scene);
	uint32_t version = space->version;
	assert_int_not_equal(version, first_version);
	assert_int_equal(take_forgotten(scene, FIRST), 1);

	emit_map(scene, FIRST, 17, 18, ANONYMOUS, 99);
	catch_up(scene);
	assert_code(scene, FIRST, "10-15:a+0 15-30:j");
	assert_int_equal(space->version, version);
	assert_int_equal(take_forgotten(scene, FIRST), 0);
	scene_finish(scene);
}

TEST(a_file_that_is_covered_before_the_next_sample_is_never_opened)
{
	Scene *scene = scene_with_program(true);
	uint32_t last_id = module_at(scene, FIRST, 10)->id;

	emit_map(scene, FIRST, 1, 2, 'b', 0);
	emit_map(scene, FIRST, 1, 3, 'c', 0);
	catch_up(scene);

	assert_code(scene, FIRST, "1-3:c+0 10-20:a+0");
	assert_int_equal(module_at(scene, FIRST, 1)->id, last_id + 1);
	scene_finish(scene);
}

TEST(a_child_keeps_what_its_parent_soon_covers)
{
	Scene *scene = scene_with_program(true);

	emit_map(scene, FIRST, 1, 2, 'b', 0);
	emit_fork(scene, FIRST, SECOND);
	emit_map(scene, FIRST, 1, 2, 'c', 0);
	catch_up(scene);

	assert_code(scene, SECOND, "1-2:b+0 10-20:a+0");
	scene_finish(scene);
}

RUN_TESTS(cmocka_unit_test(a_mapping_takes_its_range_from_whatever_was_there),
          cmocka_unit_test(a_change_of_protection_in_generated_code_changes_nothing),
          cmocka_unit_test(a_file_that_is_covered_before_the_next_sample_is_never_opened),
          cmocka_unit_test(a_child_keeps_what_its_parent_soon_covers))
