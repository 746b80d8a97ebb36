"""`diff --by`, and hosts as the repeats that tell a change from noise."""

import pytest
import readers
import stk
from comparing import COSTS, below_main, causes, lead, result, window
from harness import stacktap
from stk import SECOND, START_NS, Sample, Thread
from varied_hosts import CULPRIT, Differences, make_hosts, write_run

BY_VERSION = "--by", "version=1,2"
AT = "--at", "+600s"
# Hosts differ widely, but each stays much as it is.
STEADY = Differences(load_in_time=0.01, mix_in_time=0.01, function_in_time=0.01, bursts=0.05)


def write_host(folder, host, version, start=None, seconds=600, **change):
    start = 600 * (version - 1) if start is None else start
    costs = host.costs(seconds, **change)
    write_run(folder, host.name, costs, start, seconds, {"version": str(version)})


def deploy(folder, hosts, odd=None, **change):
    """The change is on all hosts, or only on the odd one."""
    for host in hosts:
        write_host(folder, host, 1)
        write_host(folder, host, 2, **(change if odd in (None, host.name) else {}))
    return folder


def row(found, name):
    return next(row["total"] for row in found["functions"] if row["name"] == name)


def growth(found, name):
    return row(found, name)["after"] / row(found, name)["before"]


def odd_hosts(found):
    return [(odd["host"], odd["function"]) for odd in found["hosts"]["odd"]]


def test_a_small_change_on_every_host_is_marked_though_no_host_alone_shows_it(tmp_path):
    deploy(tmp_path, make_hosts(20, 1, STEADY), factor=1.07)

    found = result(tmp_path, *AT)

    assert list(causes(found)) == [CULPRIT]
    assert found["hosts"] == {"paired": 20, "left_out": [], "odd": []}
    assert result(tmp_path, *BY_VERSION)["functions"] == found["functions"]
    alone = result(tmp_path, *AT, "--where", "host=web3")
    assert (alone["changed"], alone["hosts"]) == (0, None)


@pytest.mark.parametrize("count, factor", [(20, 4), (20, 3000), (3, 6), (2, 6)])
def test_one_odd_host_is_named_and_is_not_the_fleets_change(tmp_path, count, factor):
    deploy(tmp_path, make_hosts(count, 2, STEADY), odd="web1", factor=factor)

    found = result(tmp_path, *AT)

    assert (found["changed"], odd_hosts(found)) == (0, [("web1", CULPRIT)])
    assert growth(found, CULPRIT) > 1.1
    how = "far more in " if factor > 100 else "+"
    assert lead(tmp_path, *AT)[-1].startswith(f"Changed unlike the other hosts: web1 ({how}")


@pytest.mark.parametrize("having, marked", [(1, {}), (6, {"new": "slower"})])
def test_a_new_function_counts_if_the_hosts_have_it(tmp_path, having, marked):
    for number, host in enumerate(make_hosts(6, 3, STEADY)):
        write_host(tmp_path, host, 1)
        costs = host.costs(600) | ({("main", "new"): 5000} if number < having else {})
        write_run(tmp_path, host.name, costs, 600, 600)
    found = result(tmp_path, *AT)
    assert (causes(found), odd_hosts(found)) == (marked, [] if marked else [("web0", "new")])


@pytest.mark.parametrize(
    "factors, marked", [((1, 1, 1), []), ((3, 3, 3), [CULPRIT]), ((1, 1, 9), [])]
)
def test_canaries_are_compared_per_host_and_second(tmp_path, factors, marked):
    hosts = make_hosts(23, 4, STEADY._replace(load=0.05, mix=0.1))
    for host in hosts[3:]:
        write_host(tmp_path / "old", host, 1)
    for host, factor in zip(hosts, factors):
        write_host(tmp_path / "new", host, 2, start=300, seconds=300, factor=factor)

    found = result(tmp_path, *BY_VERSION)

    assert list(causes(found)) == marked
    assert odd_hosts(found) == ([("web2", CULPRIT)] if 9 in factors else [])
    assert found["scale"] == pytest.approx(3 * 300 / (20 * 600))
    assert (found["before"]["hosts"], found["after"]["hosts"], found["hosts"]["paired"]) == (
        20,
        3,
        0,
    )
    assert result(tmp_path / "old", tmp_path / "new")["functions"] == found["functions"]


def test_a_rolling_deploy_gives_each_host_the_same_say_on_both_sides(tmp_path):
    """The hosts on which parse costs most go first, so it would seem to grow by 60%."""
    for number in range(10):
        moment = 50 + 100 * number
        for version, start, seconds in (1, 0, moment), (2, moment, 1000 - moment):
            costs = below_main({"parse": 20 - 2 * number, "render": 30}, seconds)
            write_run(
                tmp_path / "in", f"web{number}", costs, start, seconds, {"version": str(version)}
            )

    found = result(tmp_path / "in", *BY_VERSION, "-o", tmp_path / "d.pb.gz")

    assert (found["changed"], growth(found, "parse")) == (0, pytest.approx(1))
    assert "Each host is weighed" in lead(tmp_path / "in", *BY_VERSION)[2]
    assert "accounting for 0, 0% of" in readers.pprof(tmp_path / "d.pb.gz", "-top", "-focus=parse")


def test_hosts_that_come_and_go_are_left_out_of_the_pairs_and_named(tmp_path):
    hosts = make_hosts(8, 5, STEADY)
    folder = deploy(tmp_path / "in", hosts[:6])
    write_host(folder, hosts[6], 1, factor=9)
    write_run(folder, "<b>\x1b", hosts[7].costs(600), 600, 600)
    picture = tmp_path / "d.svg"

    found = result(folder, *AT, "-o", picture)

    assert (found["changed"], found["scale"]) == (0, pytest.approx(1))
    assert found["hosts"]["left_out"] == [r"<b>\x1b", "web6"]
    lines = lead(f"{folder}/", *AT)
    assert lines[0].startswith("Before: in until +600s has ") and lines[0].endswith(" on 7 hosts")
    assert lines[2].startswith("Compared per second and host, since ")
    assert lines[3].startswith("Noise is measured between 6 hosts, each compared with itself. On")
    assert "\x1b" not in lines[3]
    assert "between 6 hosts" in picture.read_text() and "<b>" not in picture.read_text()


def test_hosts_that_only_linger_are_no_pairs(tmp_path):
    for number, host in enumerate(make_hosts(8, 6)):
        write_host(
            tmp_path, host, 1, start=0 if number % 2 else 598, seconds=600 if number % 2 else 2
        )
        write_host(tmp_path, host, 2, seconds=2 if number % 2 else 600)
    found = result(tmp_path, *AT)
    assert (found["changed"], found["hosts"]["paired"]) == (0, 0)


def test_more_load_blames_no_function_and_hides_none(tmp_path):
    hosts = make_hosts(12, 7, STEADY)
    deploy(tmp_path / "load", hosts, load=1.3)
    deploy(tmp_path / "both", hosts, load=1.3, factor=1.2)

    assert lead(tmp_path / "load", *AT)[4].startswith("All of it changed alike")
    assert list(causes(result(tmp_path / "both", *AT))) == [CULPRIT]
    assert lead(tmp_path / "both", *AT)[5].startswith("The other code changed alike, by +")


def write_program(folder, host, program, costs, start):
    thread = Thread(process_name=program)
    writer = stk.Writer(START_NS + start * SECOND, host=host)
    for name, count in costs.items():
        writer.add(Sample((program, f"{program}_{name}"), weight=count, thread=thread))
    (folder / f"{host}-{start}.stk").write_bytes(writer.finish(START_NS + (start + 600) * SECOND))


@pytest.mark.parametrize("each, is_renamed", [(1, False), (6, True)])
def test_hosts_of_another_program_are_no_repeats(tmp_path, each, is_renamed):
    for program, factor in ("web", 3), ("db", 1):
        for number in range(each):
            write_program(tmp_path, f"{program}{number}", program, COSTS, 0)
            costs = COSTS | {"encode": COSTS["encode"] * factor}
            write_program(tmp_path, f"{program}{number + 10 * is_renamed}", program, costs, 600)
    found = result(tmp_path, *AT)
    assert (causes(found), odd_hosts(found)) == ({"web_encode": "slower"}, [])


def test_an_idle_standby_does_not_hide_the_busy_hosts_change(tmp_path):
    busy, idle = make_hosts(2, 8, STEADY)
    idle.load /= 100
    assert list(causes(result(deploy(tmp_path, [busy, idle], factor=1.5), *AT))) == [CULPRIT]


def test_whole_runs_are_compared_per_run(tmp_path):
    for version, runs in ("1", 3), ("2", 1):
        for host in "ab":
            for run in range(runs):
                costs, labels = below_main(COSTS), {"version": version}
                start = 1000 * (run + 5 * int(version))
                write_run(tmp_path, host, costs, start, 900, labels, whole_run=True)
    found = result(tmp_path, *BY_VERSION)
    assert (found["normalize"], found["scale"], found["changed"]) == (
        "runs",
        pytest.approx(1 / 3),
        0,
    )


def test_memory_in_use_is_compared_per_host(tmp_path):
    inventory = stk.Inventory(1, 100, 0, START_NS + SECOND, 1)
    held = Sample(("main", "cache"), weight=2**30, kind=stk.HELD, objects=9, inventory=inventory)
    for number in range(6):
        labels = {"version": "2" if number < 2 else "1"}
        trace = stk.trace([held], metrics=stk.HEAP_METRICS, host=f"web{number}", labels=labels)
        (tmp_path / f"{number}.stk").write_bytes(trace)
    found = result(tmp_path, *BY_VERSION, "--metric", "inuse_space")
    assert (found["normalize"], found["scale"], found["changed"]) == ("hosts", 0.5, 0)


@pytest.mark.parametrize(
    "is_new, scale",
    [
        (lambda second: second >= 50, 3),
        (lambda second: 100 <= second < 140, 1 / 4),  # rolled back
        (lambda second: second % 2, 1),  # side by side
    ],
)
def test_a_value_counts_only_while_it_is_there(tmp_path, is_new, scale):
    """One agent records all along, while containers take each other's place."""
    threads = Thread(container="old"), Thread(2, 2, container="new")
    samples = [
        Sample(("main", "work"), START_NS + n * SECOND // 2, 100, thread=threads[is_new(n // 2)])
        for n in range(400)
    ]
    (tmp_path / "a.stk").write_bytes(stk.trace(samples))
    found = result(tmp_path / "a.stk", "--by", "container=old,new")
    assert (found["scale"], found["changed"]) == (pytest.approx(scale, rel=0.02), 0)


def test_a_service_that_leaves_a_host_is_not_faster_for_that(tmp_path):
    api, other = Thread(unit="api"), Thread(2, 2, unit="other")
    for host, stay in ("a", 200), ("b", 130), ("c", 150):
        samples = [
            Sample(("main", "work"), START_NS + n * SECOND, 100, thread=api if n < stay else other)
            for n in range(200)
        ]
        (tmp_path / f"{host}.stk").write_bytes(stk.trace(samples, host=host))
    found = result(tmp_path, "--at", "+100s", "--where", "unit=api")
    assert growth(found, "work") == pytest.approx(1, abs=0.02)


def test_profiles_of_another_format_keep_their_own_lengths(tmp_path):
    for version, seconds in (1, 200), (2, 600):
        trace = window(below_main(COSTS, seconds / 200), seconds, labels={"version": str(version)})
        (tmp_path / "a.stk").write_bytes(trace)
        stacktap("convert", tmp_path / "a.stk", "-o", tmp_path / f"{version}.pb.gz")
    found = result(tmp_path / "1.pb.gz", tmp_path / "2.pb.gz", *BY_VERSION)
    assert (found["scale"], found["changed"]) == (pytest.approx(3), 0)


@pytest.fixture(scope="module")
def zones(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zones")
    for host, start, labels in (
        ("a", 0, {"version": "1", "zone": "eu/1"}),
        ("b", 0, {"version": "1", "zone": "us/1"}),
        ("c", 300, {"version": "2", "zone": "eu/1", "canary": "yes"}),
    ):
        write_run(folder, host, below_main(COSTS, 0.1), start, 600, labels)
    return folder


def test_where_and_times_narrow_both_sides(zones):
    assert result(zones, *BY_VERSION, "--where", "zone=eu/1")["before"]["hosts"] == 1
    assert result(zones, "--by", "canary=,yes")["before"]["hosts"] == 2
    assert lead(zones, "--by", "zone=eu/1,us/1")[1].startswith("After: zone=us/1 has ")
    # One range for both, and not one from the start of each.
    found = result(zones, *BY_VERSION, "--to", "+400s")
    assert [found[side]["duration_ns"] // SECOND for side in ("before", "after")] == [400, 100]


@pytest.mark.parametrize(
    "words, status, complaint",
    [
        (
            "--by release=1,2",
            1,
            "no sample has the label 'release'; the labels are: canary, host, ",
        ),
        ("--by release=1,2 --last 1h", 1, "no sample has the label 'release'"),
        ("--by version=1,3", 1, "--by: no sample has version=3; the values of version are: 1, 2"),
        ("--by version=1,2 --where zone=us/1", 1, "version=2: --where leaves no sample"),
        ("--by version", 2, "not a label with two values"),
        ("--by version=1,2,3", 2, "not a label with two values"),
        ("--by version=1,1", 2, "not a label with two values"),
        ("--by version=1,2 --at +5m", 2, "--by and --at would choose the two sides twice"),
        ("--by version=1,2 --by zone=a,b", 2, "a second --by"),
        ("--by version=1,2 --where version=1", 2, "leave out --where version=1"),
        ("- --by version=1,2", 2, "--by reads its input twice"),
    ],
)
def test_bad_labels(zones, words, status, complaint):
    assert complaint in stacktap("diff", zones, *words.split(), status=status).stderr
