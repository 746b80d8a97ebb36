"""A made-up service with a timeline, for the tests of states, wakers and stalls.

Its thread `loop` works for 2 ms in each 100 and otherwise waits for work. Once it waits for a lock
that `flusher` holds, and once it works for 300 ms on end. `disk` waits in `store` for two reasons.
"""

from profiles import KERNEL, SYNTHETIC, Frame, Owner, Sample, describe, export_lines

MS, SECOND = 10**6, 10**9
METRICS = {"wall": "nanoseconds", "samples": "count", "cpu": "nanoseconds", "wait": "nanoseconds"}
LOCKED = 4_102 * MS + 345, 4_500 * MS + 345  # no edge of a slice
BUSY = 7_200 * MS, 7_500 * MS
SCHEDULE = Frame("schedule", kind=KERNEL)


def owner(tid, name, state=None):
    return Owner(7, tid, "app", name, ("state", state) if state else ())


def woken_by(thread, *stack):
    return (Frame(f"[woken by {thread}]", module=None, address=0, kind=SYNTHETIC), *stack)


def work(function, time, **more):
    return Sample(["main", function], (MS, 1, MS, 0), owner(7, "loop"), time=(time, 0), **more)


def wait(stack, state, start, end, thread=(7, "loop"), **more):
    length = end - start
    values = length, 0, 0, length
    return Sample([*stack, SCHEDULE], values, owner(*thread, state), time=(end, length), **more)


def samples(seconds=10, flusher="flusher"):
    waker = woken_by(flusher, "helper", "flush", Frame("futex_wake", kind=KERNEL))
    found = [wait(["main", "serve"], "lock", *LOCKED, waker=waker, stall=LOCKED)]
    found.append(work("rehash", BUSY[0], stall=BUSY))
    found += [work("rehash", time) for time in range(BUSY[0] + MS, BUSY[1], MS)]
    for start in range(0, seconds * SECOND, 100 * MS):
        if not (LOCKED[0] < start < LOCKED[1] or BUSY[0] <= start < BUSY[1]):
            found += [work("serve", start), work("serve", start + MS)]
        if not (LOCKED[0] - 100 * MS < start < LOCKED[1] or BUSY[0] <= start < BUSY[1]):
            idle = ["main", "poll"], "sleep", start + 2 * MS, start + 100 * MS
            found.append(wait(*idle, is_idle=True))
    for state, start, end in ("io", 0, 3 * SECOND), ("throttled", 3 * SECOND, 4 * SECOND):
        found.append(wait(["writer", "store"], state, start, end, (8, "disk")))
    return found


def export(*arguments, seconds=10, **more):
    lines = describe(samples(seconds, **more), METRICS, duration_ns=seconds * SECOND)
    export_lines(lines, *arguments)
    return arguments[-1]
