#include "agent/capture/cgroup_names.h"
#include "tests/unit/unit.h"

#define SHORT_ID "3f4a9c0b71de"
#define ID SHORT_ID "5566778899aabbccddeeff00112233445566778899aabbccddee"
#define OUTER_ID "0000000000005566778899aabbccddeeff00112233445566778899aabbccddee"
#define POD "pod6b1f0c52_7d0e_4b53_a6a1_0c3f5f0f2a11"
#define USER "user.slice/user-1000.slice/"

static void add(CgroupNames *names, uint64_t number, const char *path, bool is_of_controller)
{
	g_auto(GStrv) parts = g_strsplit(path, "/", 0);
	g_autoptr(GPtrArray) leaf_first = g_ptr_array_new();

	for (char **part = parts; *part; part++)
		g_ptr_array_insert(leaf_first, 0, *part);
	g_ptr_array_add(leaf_first, NULL);
	cgroup_names_add(names, number, (const char *const *)leaf_first->pdata, is_of_controller);
}

static void check(const CgroupNames *names, uint64_t number, const char *unit,
                  const char *container)
{
	assert_string_equal(cgroup_names_find(names, number).unit, unit);
	assert_string_equal(cgroup_names_find(names, number).container, container);
}

TEST(paths_of_systemd_and_of_runtimes)
{
	static const struct {
		const char *path, *unit, *container;
	} cases[] = {
		{ "", "", "" },
		{ "batch/job7", "", "" },
		{ "system.slice", "", "" },
		{ ".service", "", "" },
		{ "init.scope", "init.scope", "" },
		{ "system.slice/nginx.service", "nginx.service", "" },
		{ "system.slice/_cpu.service", "cpu.service", "" },
		{ "system.slice/systemd-udevd.service/udev", "systemd-udevd.service", "" },
		{ "system.slice/system-getty.slice/getty@tty1.service", "getty@tty1.service", "" },
		{ "system.slice/mnt-my\\x2ddisk.mount", "mnt-my\\x2ddisk.mount", "" },
		{ "system.slice/" ID ".service", ID ".service", "" },
		{ USER "session-3.scope", "session-3.scope", "" },
		{ USER "user@1000.service/init.scope", "user@1000.service", "" },
		{ USER "user@1000.service/app.slice/dbus.service", "dbus.service", "" },
		{ "docker/" ID, "", SHORT_ID },
		{ "docker/" ID "0", "", "" },
		{ "docker/" OUTER_ID "/docker/" ID, "", SHORT_ID },
		{ "system.slice/docker-" ID ".scope", "docker-" ID ".scope", SHORT_ID },
		{ "system.slice/docker-" ID ".scope/system.slice/cron.service", "cron.service",
		  SHORT_ID },
		{ "default/" ID, "", SHORT_ID },
		{ "ecs/0123456789abcdef0123456789abcdef/" ID, "", SHORT_ID },
		{ "kubepods/burstable/" POD, "", "" },
		{ "kubepods/burstable/" POD "/" ID, "", SHORT_ID },
		{ "kubepods/" POD "/crio-" ID, "", SHORT_ID },
		{ "kubepods.slice/kubepods-" POD ".slice/cri-containerd-" ID ".scope",
		  "cri-containerd-" ID ".scope", SHORT_ID },
		{ "kubepods.slice/kubepods-" POD ".slice/crio-" ID ".scope/container",
		  "crio-" ID ".scope", SHORT_ID },
		{ "kubepods.slice/crio-conmon-" ID ".scope", "crio-conmon-" ID ".scope", "" },
		{ "system.slice/containerd.service/kubepods-" POD ".slice:cri-containerd:" ID,
		  "containerd.service", SHORT_ID },
		{ "machine.slice/libpod-" ID ".scope/container", "libpod-" ID ".scope", SHORT_ID },
		{ "machine.slice/libpod-conmon-" ID ".scope", "libpod-conmon-" ID ".scope", "" },
		{ "libpod_parent/libpod-" ID, "", SHORT_ID },
		{ "system.slice/web.service/libpod-payload-" ID, "web.service", SHORT_ID },
		{ USER "user@1000.service/user.slice/libpod-" ID ".scope", "libpod-" ID ".scope",
		  SHORT_ID },
	};
	g_autoptr(CgroupNames) names = cgroup_names_new();

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		add(names, i + 1, cases[i].path, false);
		check(names, i + 1, cases[i].unit, cases[i].container);
	}
	check(names, 0, "", "");
}

TEST(the_hierarchy_that_tells_most_counts)
{
	g_autoptr(CgroupNames) names = cgroup_names_new();

	add(names, 1, "system.slice/containerd.service", false);
	add(names, 1, "docker/" ID, true);
	check(names, 1, "", SHORT_ID);

	add(names, 2, USER "user@1000.service", true);
	add(names, 2, USER "user@1000.service/app.slice/dbus.service", false);
	add(names, 2, USER "user@1000.service", true);
	check(names, 2, "dbus.service", "");
}

TEST(a_name_outlives_one_ageing_but_not_two)
{
	g_autoptr(CgroupNames) names = cgroup_names_new();
	uint64_t number = 2;

	add(names, 1, "a.service", false);
	while (!cgroup_names_age(names))
		add(names, number++, "b.service", false);
	check(names, 1, "a.service", "");
	while (!cgroup_names_age(names))
		add(names, number++, "b.service", false);
	check(names, 1, "", "");
}

RUN_TESTS(cmocka_unit_test(paths_of_systemd_and_of_runtimes),
          cmocka_unit_test(the_hierarchy_that_tells_most_counts),
          cmocka_unit_test(a_name_outlives_one_ageing_but_not_two))
