"""What is a stall and what is none, on traces that are made by hand."""

import json
import random
from datetime import datetime

import pytest
import stk
from harness import DATA, folded, info, stacktap
from lives import Spell, blocked, samples_of, trace_of

POLL = "main;wait;epoll_wait;do_epoll_wait_[k]"
MUTEX = "main;serve;pthread_mutex_lock;futex_wait_[k]"
QUERY = "main;serve;query;recv;sock_recvmsg_[k]"
REHASH = Spell("main;serve;rehash", 300)
BOTH_WAYS = pytest.mark.parametrize("waits", [True, False], ids=["waits", "cpu"])


def loop(ms, work=1.0, rest=5.0):
    return [Spell("main;serve", work), blocked(POLL, rest)] * round(ms / (work + rest))


def saturated(ms):
    """It passes through its poll, and always finds work."""
    turn = [Spell("main;read;parse", 0.45), Spell("main;write", 0.45), Spell(POLL, 0.07)]
    return turn * round(ms / 0.97)


def crowded(ms):
    """The same, with a fifth of a CPU."""
    return [*saturated(2), Spell("main;write", 8, stk.RUNNABLE)] * (ms // 10)


def nearly_saturated(ms, rest=0.05):
    """Its poll is too quick for the clock, and its sleeps are seen only by their count."""
    turn = [Spell("main;read;parse", 2), Spell("main;write", 2)]
    return [*turn, *[blocked(POLL, rest)] * (rest > 0)] * round(ms / (4 + rest))


@pytest.fixture
def write(tmp_path):
    def write(*lives, waits=True, edit=lambda samples: samples, **options):
        samples = edit(samples_of(*lives, waits=waits, **options))
        length_ms = max(sum(spell.ms for spell in life) for life in lives)
        (tmp_path / "a.stk").write_bytes(trace_of(samples, length_ms, waits))
        return tmp_path / "a.stk"

    return write


def stalls(*arguments):
    return json.loads(stacktap("stalls", "--json", *arguments).stdout)


def in_short(*arguments):
    """Each stall's start and length to 100 ms, its state, and its last function of the program."""
    return sorted(
        (
            round(datetime.fromisoformat(stall["start"]).timestamp() - stk.START_NS / 1e9, 1),
            round(stall["duration_ns"] / 1e9, 1),
            stall["state"],
            stall["stack"][:3][-1],
        )
        for stall in stalls(*arguments)
    )


@BOTH_WAYS
def test_a_stall_on_the_cpu(write, waits):
    trace = write(loop(1800) + [REHASH] + loop(1200), waits=waits)

    assert in_short(trace) == [(1.8, 0.3, "running", "rehash")]


@BOTH_WAYS
@pytest.mark.parametrize("work, rest", [(1, 5), (2, 4)])
def test_the_usual_work_that_takes_long_once(write, waits, work, rest):
    life = loop(18_000, work, rest) + [Spell("main;serve", 300)] + loop(1200, work, rest)

    assert in_short(write(life, waits=waits)) == [(18.0, 0.3, "running", "serve")]


@BOTH_WAYS
def test_a_loop_so_light_that_the_clock_finds_only_its_stall(write, waits):
    trace = write(loop(1800, 0.0001, 6) + [REHASH] + loop(1200, 0.0001, 6), waits=waits)

    assert in_short(trace) == [(1.8, 0.3, "running", "rehash")]


@pytest.mark.parametrize(
    "spell, state",
    [
        (blocked(MUTEX, 400), "lock"),
        (blocked(QUERY, 400), "io"),
        (blocked("main;serve;pthread_cond_wait;futex_wait_[k]", 400), "sleep"),
        (
            blocked("main;serve;fsync;jbd2_log_wait_commit_[k]", 400, cause=stk.UNINTERRUPTIBLE),
            "io",
        ),
        (
            blocked("main;serve;mmap;down_write_killable_[k]", 400, cause=stk.UNINTERRUPTIBLE),
            "lock",
        ),
        (blocked("main;wait;epoll_wait;do_signal_stop_[k]", 400), "sleep"),
        (Spell(POLL, 400, stk.RUNNABLE), "runnable"),
        (Spell("main;serve;parse", 400, stk.RUNNABLE, stk.THROTTLED), "throttled"),
    ],
)
def test_a_stall_in_each_state(write, spell, state):
    trace = write(loop(1800) + [spell] + loop(1200))

    assert in_short(trace) == [(1.8, 0.4, state, spell.stack.split(";")[2])]


def test_without_waits_a_thread_that_got_no_cpu_is_not_called_running(write):
    turn = Spell("main;serve;parse", 20)
    life = loop(1800) + [turn, turn._replace(ms=360, kind=stk.RUNNABLE), turn] + loop(1200)

    assert in_short(write(life, waits=False)) == [(1.8, 0.4, "runnable", "parse")]


def test_many_short_waits_elsewhere_are_one_stall(write):
    chatter = [blocked(QUERY, 0.9), Spell("main;serve", 0.1)] * 400

    assert in_short(write(loop(3600) + chatter + loop(6000))) == [(3.6, 0.4, "io", "query")]


def test_a_worker_that_mostly_waits_for_its_database(write):
    chance = random.Random(1)

    def requests(count):
        for _ in range(count):
            yield from (blocked(QUERY, 4), blocked("main;accept", chance.expovariate(1)))

    life = [*requests(6000), blocked(QUERY, 2000), *requests(100)]
    life += [blocked("main;accept", 3000), *requests(100)]

    assert [stall[1:] for stall in in_short(write(life))] == [(2.0, "io", "query")]


@BOTH_WAYS
@pytest.mark.parametrize(
    "life",
    [
        [blocked(POLL, 5000)],
        [Spell("main;solve", 5000)],
        [blocked("main;sleep", 1000), Spell("main;flush", 300)] * 30,
        [Spell("main;load", 2000)] + loop(3000),
        loop(3000) + [Spell("main;exit;clean_up", 400)],
        loop(100) + [Spell("main;solve", 5000)] + loop(100),
        loop(1000) + saturated(60_000) + loop(1000),
        (loop(60, 3, 3) + saturated(140)) * 200,
        loop(1000) + saturated(2000) + crowded(10_000),
        loop(1000) + [Spell("main;[compiler];optimize", 500)] + loop(1000),
    ],
    ids="idle busy periodic start-up shutdown batch saturated bursts crowded compiler".split(),
)
def test_no_stall(write, waits, life):
    assert stalls(write(life, waits=waits)) == []


@BOTH_WAYS
def test_a_stall_while_the_loop_has_no_time_to_sleep(write, waits):
    life = loop(1200) + saturated(4000) + [Spell("main;read;keys", 300)] + saturated(4000)

    assert in_short(write(life, waits=waits)) == [(5.2, 0.3, "running", "keys")]


@BOTH_WAYS
def test_a_loop_whose_sleepless_polls_the_clock_has_missed(write, waits):
    start = loop(600) + [Spell(POLL, 15)] + loop(600)
    busy = nearly_saturated(600) + nearly_saturated(200, rest=0) + nearly_saturated(600)
    life = start + busy + [Spell("main;read;keys", 300)] + busy

    assert in_short(write(life, waits=waits)) == [(2.6, 0.3, "running", "keys")]


def test_the_threads_of_a_pool_have_one_habit(write):
    request = [blocked(POLL, 500), Spell("main;serve", 2)]
    lives = [request * 6] * 5 + [request * 2 + [REHASH] + request * 3]

    assert len(stalls(write(*lives, names=[f"worker-{i}" for i in range(6)]))) == 1
    assert stalls(write(*lives)) == []


def test_a_deadlock_is_unfinished(write):
    trace = write(loop(1800) + [blocked(MUTEX, 60_000)])

    assert in_short(trace) == [(1.8, 60.0, "lock", "pthread_mutex_lock")]
    assert stalls(trace)[0]["unfinished"] and " min+  lock" in stacktap("stalls", trace).stdout


def test_the_longest_comes_first_and_the_shortest_is_a_choice(write):
    lengths = 200, 600, 60, 400
    trace = write(
        [spell for ms in lengths for spell in loop(900) + [blocked(MUTEX, ms)]] + loop(60)
    )

    def tenths(*options):
        return [round(stall["duration_ns"] / 1e8) for stall in stalls(trace, *options)]

    assert tenths() == [6, 4, 2]
    assert tenths("--longer-than", "500ms") == [6]
    assert len(tenths("--longer-than", "40ms")) == 4
    assert tenths("--from", "+2500ms") == [4]
    assert "'soon'" in stacktap("stalls", trace, "--longer-than", "soon", status=2).stderr


def test_selections_choose_among_the_same_stalls(write):
    life = loop(1200) + [REHASH] + loop(600) + [blocked(MUTEX, 400)] + loop(1200)
    trace = write(life, loop(1500) + [REHASH] + loop(1500), names=["one", "two"])

    assert len(stalls(trace)) == 3
    assert in_short(trace, "--thread", "two") == [(1.5, 0.3, "running", "rehash")]
    assert in_short(trace, "--where", "state=lock") == [(2.1, 0.4, "lock", "pthread_mutex_lock")]
    assert len(stalls(trace, "--focus", "rehash")) == 2
    assert len(stalls(trace, "--where", "state=running")) == 2


@BOTH_WAYS
def test_a_missing_segment_is_no_stall(write, waits):
    work = Spell("main;serve;parse", 40)
    trace = write(loop(1980) + [work] + loop(960) + [work] + loop(2000), waits=waits)
    segments = stk.split_segments(trace.read_bytes())
    trace.write_bytes(stk.file_header() + b"".join(segments[:2] + segments[3:]))

    assert stalls(trace) == []


def test_a_waker_holds_for_all_of_a_wait_that_spans_segments(write):
    held = blocked(MUTEX, 2500, waker="holder;flush;pthread_mutex_unlock")
    trace = write(loop(1200) + [held] + loop(600) + [blocked(MUTEX, 500)] + loop(1200))

    def by_waker(*options):
        stacks = folded(trace, "--wakers", "--where", "state=lock", *options)
        return {stack[-2]: round(ns / 1e9, 1) for stack, ns in stacks.items()}

    assert by_waker() == {"flush": 2.5, "pthread_mutex_lock": 0.5}
    assert by_waker("--to", "+2s") == {"flush": 0.8}
    first, second = stalls(trace, "--wakers")
    assert first["waker"] == {"thread": "holder", "tid": 999, "stack": held.waker.split(";")}
    assert first["stack"][-4:] == ["[woken by holder]", *held.waker.split(";")]
    assert second["waker"] is None


def test_a_waker_after_the_selected_time_is_not_given_to_an_earlier_wait(write):
    later = blocked(MUTEX, 500, waker="holder;flush")
    trace = write([blocked(MUTEX, 1000), Spell("main;serve", 0.01), later] + loop(100))
    stacks = folded(trace, "--wakers", "--to", "+900ms")

    assert [stack[-1] for stack in stacks] == ["futex_wait"]


@BOTH_WAYS
def test_a_trace_that_does_not_tell_of_sleeps(write, waits):
    def forget(samples):
        return [sample._replace(sleeps=stk.UNTOLD) for sample in samples]

    life = loop(6000) + [REHASH] + loop(6000)
    ((start, *rest),) = in_short(write(life, waits=waits, edit=forget))

    assert (start, rest) == (6.0, [0.3, "running", "rehash"])


def test_names_stay_text(write):
    held = blocked(MUTEX.replace("serve", "se\x1b[2Jrve"), 400, waker="hol\x1b]0der;flush")
    text = stacktap("stalls", write(loop(1200) + [held] + loop(600), names=["\x1b[31m"])).stdout

    assert "\x1b" not in text and len(text.splitlines()) == 3


def test_an_input_without_times_says_so(tmp_path):
    (tmp_path / "a.folded").write_text("main;serve 5\n")

    assert "a.folded has no times" in stacktap("stalls", tmp_path / "a.folded", status=1).stderr


def test_a_released_traces_waits_have_states():
    labels = info(DATA / "version1.stk")["labels"]

    assert {"key": "state", "value": "sleep"} in labels


@BOTH_WAYS
def test_info_says_by_how_much_a_process_was_kept_from_the_cpu(write, waits):
    work = Spell("main;solve", 20)
    trace = write([work, Spell(work.stack, 80, stk.RUNNABLE, stk.THROTTLED)] * 100, waits=waits)
    (starved,) = info(trace)["starved"]

    denied = starved["throttled_ns" if waits else "unexplained_ns"]
    assert denied / starved["wanted_ns"] == pytest.approx(0.8, abs=0.02)
    assert "Kept from the CPU" in stacktap("info", trace).stdout
    assert info(write(loop(5000, 50, 5), waits=waits))["starved"] == []


def test_other_names_and_lost_samples_are_no_starvation(write, tmp_path):
    def rename(samples):
        return [
            sample._replace(thread=sample.thread._replace(name="ab"[number // 5 % 2]))
            for number, sample in enumerate(samples)
        ]

    life = [Spell("main;solve", 5000)]
    kept = samples_of(life, waits=False)[::2]
    loss = stk.Loss(len(kept), stk.START_NS, stk.START_NS + 5 * stk.SECOND)
    (tmp_path / "lossy.stk").write_bytes(stk.trace([*kept, loss], frequency=100))

    assert info(write(life, waits=False, edit=rename))["starved"] == []
    assert info(tmp_path / "lossy.stk")["starved"] == []


def test_a_users_own_label_of_that_name_stays(tmp_path):
    wait = stk.Sample(("main",), weight=1000, kind=stk.BLOCKED)
    (tmp_path / "a.stk").write_bytes(stk.trace([wait], labels={"state": "TX"}, records_waits=True))
    facts = info(tmp_path / "a.stk", "--where", "state=TX")

    assert facts["threads"][0]["value"] == 1000
    assert "rename it" in facts["notes"][0]
