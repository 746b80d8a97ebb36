"""The static agent on other kernels, and all that needs a host of its own. See tests/kernels.sh."""

import collections
import encodings
import os
import re
import shutil
import zipfile

import kernel_images
import pytest
from chance import expect_count, expect_share, expect_time
from harness import BUILD, ROOT, Share, compile_workload, folded, info, run, running, stacktap
from heap_runs import check_each_form
from recording import ROOTS, chain_share, has_chain, user_stacks
from return_probes import check_probed_stacks
from snapshots import crashes_in
from wait_states import check_states

pytestmark = [pytest.mark.static, pytest.mark.sampled]
STATIC_AGENT = BUILD / "static" / "stacktap-agent"
GUEST = ROOT / "tests" / "guest"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    return [
        compile_workload("shares.c", folder / "shares"),
        compile_workload("named.c", folder / "first", "-DNAME=first"),
        compile_workload("named.c", folder / "second", "-DNAME=second"),
        compile_workload("node_impostor.c", folder / "node", "-rdynamic"),
        compile_workload("return_probes.c", folder / "return_probes"),
        compile_workload("events.c", folder / "events"),
        compile_workload("heap.c", folder / "heap", "-g0", "-lm"),
        compile_workload("states.c", folder / "states"),
        compile_workload("moved_code.c", folder / "moved_code", "-no-pie", "-DPAGE=0x200000"),
    ]


@pytest.fixture(scope="module", params=os.environ.get("STACKTAP_KERNELS", "6.1").split())
def kernel(request):
    return request.param


def boot(kernel, results, script, programs, options="", cache=BUILD / "kernels"):
    files = [GUEST / script, STATIC_AGENT, shutil.which("setpriv"), *programs]
    environment = {**os.environ, "KERNEL_OPTIONS": options}
    print(
        run(GUEST / "boot.sh", kernel, cache, results, *files, env=environment, timeout=None).stdout
    )


@pytest.fixture(scope="module")
def guest(kernel, tmp_path_factory, programs):
    """The folder with what the guest's script left."""
    results = tmp_path_factory.mktemp("guest")
    library = tmp_path_factory.mktemp("python") / "library.zip"
    with zipfile.PyZipFile(library, "w") as archive:
        archive.writepy(encodings.__path__[0])
    go = library.parent / "go_labels"
    run("go", "build", "-ldflags=-s -w", "-o", go, ROOT / "tests" / "workloads" / "go_labels.go")
    boot(kernel, results, "host_settings.sh", [*programs, go, "/usr/bin/python3", library])
    assert (results / "release").read_text().startswith(kernel + ".")
    return results


def stacks_of(trace, programs):
    return user_stacks(trace, "--debug-dir", programs[0].parent)


def check_shares(trace, programs):
    """Under emulation the shares are not those of real hardware, and the agent warms up slowly."""
    facts, stacks = info(trace, "--last", "2s"), stacks_of(trace, programs)

    expect_share(Share(facts["whole"], facts["user_stacks"])).at_least(0.99)
    expect_share(Share(facts["unwound_in_kernel"], facts["samples"])).at_least(0.9)
    expect_share(chain_share(stacks, "_start", "outer_inline", "burn")).above(0.1)
    expect_share(chain_share(stacks, "_start", *("deep",) * 300)).above(0.05)
    expect_share(chain_share(stacks, "_start", "through_signal", "on_signal")).above(0.01)


def test_on_this_kernel(tmp_path, programs):
    with running(programs[0], 60) as target:
        run(STATIC_AGENT, "-F", 999, "-p", target.pid, "-d", "2s", "-o", tmp_path / "a.stk")

    assert "There is no dynamic section" in run("readelf", "-d", STATIC_AGENT).stdout
    check_shares(tmp_path / "a.stk", programs)


def test_attach(guest, programs):
    check_shares(guest / "attach.stk", programs)


def test_waits(guest):
    stacks = folded(guest / "waits.stk", "--annotate")

    expect_time(sum(stacks.values())).about(1e9, within=0.3e9)
    assert chain_share(stacks, "do_syscall_64_[k]", "hrtimer_nanosleep_[k]") > 0.9


def test_a_quota_of_a_fifth_of_a_cpu(guest):
    limited = guest / "states.stk", "--thread", "first"
    stacks = folded(*limited, "--group-by", "label:state")
    (starved,), (guessed,) = info(*limited)["starved"], info(guest / "quota.stk")["starved"]

    expect_time(chain_share(stacks, "state=throttled")).about(0.8, within=0.05)
    expect_time(starved["throttled_ns"] / starved["wanted_ns"]).about(0.8, within=0.05)
    expect_time(guessed["unexplained_ns"] / guessed["wanted_ns"]).about(0.8, within=0.1)
    assert "throttled for" in stacktap("info", *limited).stdout


def test_states_and_wakers(guest, programs):
    check_states(guest / "states.stk", "--debug-dir", programs[0].parent)


def test_a_fault_and_the_oom_killer_leave_their_stacks(kernel, tmp_path):
    boot(kernel, tmp_path, "out_of_memory.sh", [compile_workload("ends.c", tmp_path / "ends")])
    faulted, killed = crashes_in(tmp_path)

    assert faulted[:2] == ("ends", "was killed by SIGSEGV") and faulted[2][-1] == "write_nowhere"
    assert killed[:2] == ("ends", "was killed by the OOM killer")
    assert killed[2][0] in ROOTS and has_chain(killed[2], "serve", "hoard")


def test_calls(guest):
    ((stack, calls),) = folded(guest / "calls.stk", "--metric", "calls").items()

    assert (stack[-1], calls) == ("first", 1)


def test_heap(guest, programs):
    check_each_form(guest, "--debug-dir", programs[0].parent)


def test_a_tracepoint_with_no_tracefs_mounted(guest, programs):
    options = "--metric", "raw_syscalls:sys_enter", "--debug-dir", programs[0].parent
    stacks = user_stacks(guest / "events.stk", *options)

    assert chain_share(stacks, "_start", "ask_often", "getppid").part == pytest.approx(210, rel=0.5)
    assert "tracefs" not in (guest / "mounts.txt").read_text()


def samples_in(trace, programs, name):
    """An emulated CPU misses ticks whenever the host is busy, so tests ask only for some."""
    return chain_share(stacks_of(trace, programs), name, "_start", "main", name).part


def test_the_runtimes_programs_load_and_pass_samples_on(guest, programs):
    python, beam = guest / "python.stk", guest / "beam.stk"

    assert "refused" not in stacktap("dump", python).stdout + stacktap("dump", beam).stdout
    (of_jvm,) = info(guest / "jvm.stk")["notes"]
    assert "does not describe its data" in of_jvm
    (of_node,) = info(guest / "node.stk")["notes"]
    assert "has V8 99" in of_node
    expect_count(chain_share(user_stacks(python), "_start", "spin").part).above(5)
    expect_count(chain_share(stacks_of(beam, programs), "_start", "main", "first").part).above(5)


def test_the_programs_for_waits_load_with_every_runtime(guest):
    stacks = folded(guest / "every.stk", "--metric", "wait")

    assert {stack[0] for stack in stacks} == {
        "python3",
        "beam.smp",
        "libjvm.so",
        "node",
        "go_labels",
    }
    assert "refused" not in stacktap("dump", guest / "every.stk").stdout
    assert any("nap" in stack for stack in stacks)


def test_gos_labels(guest):
    stacks = user_stacks(guest / "go.stk", "--where", "job=systemCalls")

    expect_count(chain_share(stacks, "main.systemCalls").part).above(5)


def test_all(guest, programs):
    for name in ("first", "second"):
        expect_count(samples_in(guest / "all.stk", programs, name)).above(5)


def test_a_cpu_that_is_offline_and_comes_back(guest):
    runs = [thread["value"] for thread in info(guest / "hotplug.stk")["threads"]]

    assert len(runs) == 2
    expect_count(min(runs)).above(5)


def test_kernel_names_with_kptr_restrict(guest):
    stacks = folded(guest / "restricted.stk", "--annotate")

    expect_share(chain_share(stacks, "do_syscall_64_[k]", "vfs_read_[k]")).above(0.3)


def test_callers_past_return_probes(guest, programs):
    options = "--no-inline", "--debug-dir", programs[0].parent

    check_probed_stacks(user_stacks(guest / "probes.stk", *options))


def test_code_on_huge_pages(guest, programs):
    stacks = stacks_of(guest / "huge.stk", programs)

    expect_count(chain_share(stacks, "_start", "main", "run", "serve", "hot").part).above(20)


def test_kernel_frames_under_a_return_probe_and_the_graph_tracer(guest):
    stacks = folded(guest / "traced.stk")
    reading = [";".join(stack) for stack in stacks if "read_zero" in stack]

    assert reading and all(";do_syscall_64;ksys_read;vfs_read;" in stack for stack in reading)


def test_cgroup_that_is_made_anew(guest, programs):
    trace = guest / "cgroup.stk"

    assert {thread["process"] for thread in info(trace)["threads"]} <= {"sh", "first", "second"}
    for name in ("first", "second"):
        expect_count(samples_in(trace, programs, name)).above(5)


def samples_by_program(trace, label):
    counts = collections.Counter()
    for thread in info(trace, "--where", label)["threads"]:
        counts[thread["process"]] += thread["value"]
    return counts


@pytest.mark.parametrize("name", ["units.stk", "legacy.stk"])
def test_a_process_has_the_unit_and_container_that_it_was_moved_to(guest, name):
    everything = samples_by_program(guest / name, "host=(none)")
    web = samples_by_program(guest / name, "unit=web.service")
    boxed = samples_by_program(guest / name, "container=3f4a9c0b71de")

    assert (web["first"], web["second"]) == (everything["first"], 0)
    assert (boxed["first"], boxed["second"]) == (0, everything["second"])
    expect_count(min(web["first"], boxed["second"])).above(5)


def test_a_wait_follows_its_process_to_another_unit(guest):
    assert sum(folded(guest / "moved.stk", "--where", "unit=late.scope").values()) > 0.9e9


def test_without_root(guest, programs):
    expect_count(samples_in(guest / "unprivileged.stk", programs, "first")).above(5)


@pytest.mark.parametrize(
    "file, words",
    [
        ("paranoid.txt", "kernel.perf_event_paranoid"),
        ("rate.txt", "allows 500 samples a second; lower -F"),
        ("btf.txt", "CONFIG_DEBUG_INFO_BTF"),
    ],
)
def test_refusals_name_the_cure(guest, file, words):
    (line,) = (guest / file).read_text().splitlines()

    assert words in line


def test_an_isolated_cpu_is_interrupted_only_for_a_target(kernel, tmp_path, programs):
    # Without a clock that it trusts, the kernel keeps its own tick.
    boot(kernel, tmp_path, "isolated_cpu.sh", programs, "isolcpus=1 nohz_full=1 tsc=reliable")

    lines = (tmp_path / "interrupts.txt").read_text().splitlines()
    counts = {name: int(count) for name, count in map(str.split, lines)}
    print(counts)
    expect_count(counts["target_elsewhere"]).at_most(counts["no_agent"] + 5)
    expect_count(counts["target_there"]).at_least(counts["no_agent"] + 30)
    expect_count(counts["target_gone"]).at_most(counts["no_agent"] + 5)
    expect_count(samples_in(tmp_path / "resident.stk", programs, "second")).above(30)


def test_the_kernel_did_not_complain(guest):
    log = (guest / "dmesg.txt").read_text()

    assert "Linux version" in log and not re.search(r"WARNING: CPU|BUG:|Oops", log)


RHEL_9 = "5.14.0-570.12.1.el9_6.x86_64"


@pytest.fixture(scope="module")
def vendor(kernel, request, tmp_path_factory, programs):
    """The results of that kernel under RHEL 9's name, locked down as by Secure Boot."""
    results = tmp_path_factory.mktemp("vendor")
    if not (BUILD / "kernels" / kernel).exists():
        request.getfixturevalue("guest")  # which fetches it
    image = kernel_images.unpack(BUILD / "kernels" / kernel)

    kernel_images.rename(image, RHEL_9, "#1 SMP PREEMPT_DYNAMIC Fri Apr 4 10:41:31 EDT 2025")
    (results / "el9").write_bytes(image)
    boot("el9", results, "vendor_kernel.sh", programs, "lockdown=integrity", results)
    assert "[integrity]" in (results / "lockdown").read_text()
    return results


def test_a_capable_kernel_records_under_rhel_9s_name(vendor, programs):
    trace = vendor / "all.stk"

    assert RHEL_9 in stacktap("dump", trace).stdout
    assert not info(trace)["notes"]
    assert [stack[-1] for stack in folded(trace, "--metric", "calls")] == ["first"]
    stacktap("top", trace, "--metric", "wait")
    expect_count(samples_in(trace, programs, "first")).above(5)
    assert not re.search(r"WARNING: CPU|BUG:|Oops", (vendor / "dmesg.txt").read_text())


def test_cpu_samples_do_without_waits_and_calls(vendor, programs):
    of_calls, of_waits = sorted(info(vendor / "bare.stk")["notes"])

    assert "without --calls" in of_calls and "CONFIG_UPROBE_EVENTS" in of_calls
    assert "without --off-cpu" in of_waits and "task_struct.se.sum_exec_runtime" in of_waits
    assert of_calls in (vendor / "bare.txt").read_text()
    expect_count(samples_in(vendor / "bare.stk", programs, "first")).above(5)


def test_a_kernel_that_cannot_be_examined_runs_only_if_forced(vendor):
    (line,) = (vendor / "unseen.txt").read_text().splitlines()

    assert "kprobe" in line and "--allow-unsafe-kernel" in line
    assert not (vendor / "unseen.stk").exists() and (vendor / "forced.stk").exists()


@pytest.mark.parametrize("file", ["secret.txt", "secret_forced.txt"])
def test_lockdown_is_named(vendor, file):
    (line,) = (vendor / file).read_text().splitlines()

    assert "lockdown is at 'confidentiality'" in line


def test_a_kernel_whose_reads_take_the_lock_is_refused(vendor, tmp_path):
    image = bytearray((vendor / "el9").read_bytes())
    bounds = [int(line.split()[0], 16) for line in (vendor / "symbols").read_text().splitlines()]

    kernel_images.put_back_locking_reads(image, vendor / "el9", *bounds)
    (tmp_path / "faulty").write_bytes(image)
    boot("faulty", tmp_path, "refusal.sh", [], cache=tmp_path)
    (line,) = (tmp_path / "refusal.txt").read_text().splitlines()

    assert "takes a lock when BPF reads a user stack" in line
    assert (tmp_path / "status").read_text() == "1\n"
