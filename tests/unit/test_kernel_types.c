#include "tests/unit/unit.h"

#include <signal.h>
#include <sys/resource.h>

#include "agent/capture/kernel_types.h"

typedef struct btf Btf;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Btf, btf__free)

static Btf *wanted_types(void)
{
	Btf *wanted = btf__new_empty();

	btf__add_struct(wanted, "task_struct___old", 0);
	btf__add_struct(wanted, "cgroup", 0);
	btf__add_struct(wanted, "in_no_kernel", 0);
	return wanted;
}

static int find_struct(const Btf *types, const char *name)
{
	return btf__find_by_name_kind(types, name, BTF_KIND_STRUCT);
}

/* Gives the number of fields that it compared. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static int compare_layouts(const Btf *left, int left_id, const Btf *right, int right_id)
{
	const struct btf_type *a = btf__type_by_id(left, btf__resolve_type(left, left_id));
	const struct btf_type *b = btf__type_by_id(right, btf__resolve_type(right, right_id));
	int count = 0;

	assert_int_equal(a->info, b->info);
	assert_int_equal(btf__resolve_size(left, left_id), btf__resolve_size(right, right_id));
	if (btf_is_array(a))
		return compare_layouts(left, (int)btf_array(a)->type, right,
		                       (int)btf_array(b)->type);
	for (int i = 0; btf_is_composite(a) && i < btf_vlen(a); i++) {
		const struct btf_member *x = &btf_members(a)[i], *y = &btf_members(b)[i];

		assert_string_equal(btf__name_by_offset(left, x->name_off),
		                    btf__name_by_offset(right, y->name_off));
		assert_int_equal(x->offset, y->offset);
		count += 1 + compare_layouts(left, (int)x->type, right, (int)y->type);
	}
	return count;
}

TEST(the_excerpt_has_the_wanted_structs_as_the_kernel_lays_them_out)
{
	static const char *const names[] = { "task_struct", "cgroup" };
	g_autoptr(Btf) kernel = btf__parse_raw(KERNEL_TYPES_PATH), wanted = wanted_types();
	g_auto(KernelTypes) types = kernel_types_open();

	kernel_types_narrow(&types, wanted);
	g_autoptr(Btf) excerpt = btf__parse_raw(types.path.text);

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		assert_in_range(compare_layouts(kernel, find_struct(kernel, names[i]), excerpt,
		                                find_struct(excerpt, names[i])),
		                100, 100000);
	assert_true(find_struct(excerpt, "mm_struct") < 0);
	assert_in_range(btf__type_cnt(excerpt), 100, btf__type_cnt(kernel) / 20);
}

TEST(under_a_limit_on_files_the_path_leads_to_all_types)
{
	g_autoptr(Btf) kernel = btf__parse_raw(KERNEL_TYPES_PATH), wanted = wanted_types();
	g_auto(KernelTypes) types = kernel_types_open();
	struct rlimit limit;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &limit);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 1000, limit.rlim_max });
	kernel_types_narrow(&types, wanted);
	setrlimit(RLIMIT_FSIZE, &limit);
	g_autoptr(Btf) found = btf__parse_raw(types.path.text);

	assert_int_equal(btf__type_cnt(found), btf__type_cnt(kernel));
}

RUN_TESTS(cmocka_unit_test(the_excerpt_has_the_wanted_structs_as_the_kernel_lays_them_out),
          cmocka_unit_test(under_a_limit_on_files_the_path_leads_to_all_types))
