"""Traces of made-up threads, sampled as the agent would."""

import bisect
import itertools
import random
from typing import NamedTuple

import stk

MS = 10**6
PERIOD_NS = 10 * MS
KERNEL = stk.Module("[kernel]", stk.MODULE_KERNEL)
METRICS = (*stk.WAIT_METRICS, stk.Metric(stk.WAKER, "wakeups", role=stk.ROLE_WAKER))


class Spell(NamedTuple):
    """A time in one stack. A name that ends in _[k] is the kernel's."""

    stack: str
    ms: float
    kind: int = stk.CPU
    cause: int = 0
    waker: str = ""  # a stack, whose thread is named after its root


def blocked(stack, ms, **more):
    return Spell(stack, ms, stk.BLOCKED, **more)


def frames(stack):
    return tuple(
        stk.Frame(name[:-4], KERNEL, stk.KERNEL) if name.endswith("_[k]") else name
        for name in stack.split(";")
    )


def sleeps_class(count):
    return stk.MANY_SLEEPS if count >= 16 else stk.NO_SLEEP + min(count, 2)


def sample_life(life, thread, chance, waits):
    ends = list(itertools.accumulate(int(spell.ms * MS) for spell in life))
    sleeps = list(itertools.accumulate(spell.kind == stk.BLOCKED for spell in life))
    now, told, last, last_ns = 0, 0, None, 0
    while (now := now + int(PERIOD_NS * chance.uniform(0.5, 1.5))) < ends[-1]:
        index = bisect.bisect(ends, now)
        if waits and last is not None and last != index and life[last].waker:
            waker = stk.Thread(thread.pid, 999, name=life[last].waker.split(";")[0])
            woken = stk.START_NS + ends[last], 1, stk.WAKER, waker
            yield stk.Sample(frames(life[last].waker), *woken, woken_tid=thread.tid)
        spell, weight = life[index], 1 if life[index].kind == stk.CPU else now - last_ns
        is_queued = spell.kind == stk.RUNNABLE and index != last
        if waits or spell.kind == stk.CPU:
            more = {"sleeps": sleeps_class(sleeps[index] - told + is_queued), "cause": spell.cause}
            when = stk.START_NS + now
            yield stk.Sample(frames(spell.stack), when, weight, spell.kind, thread, **more)
            told = sleeps[index]
        last, last_ns = index, now


def samples_of(*lives, waits=True, seed=1, names=None):
    chance, samples = random.Random(seed), []
    for number, life in enumerate(lives):
        thread = stk.Thread(tid=100 + number, name=names[number] if names else f"t{'x' * number}")
        samples += sample_life(list(life), thread, chance, waits)
    return sorted(samples, key=lambda sample: sample.time_ns)


def trace_of(samples, length_ms, waits=True, segment_ms=1000):
    metrics = stk.CLOCK_METRICS + METRICS * waits
    writer = stk.Writer(frequency=stk.SECOND // PERIOD_NS, metrics=metrics, records_waits=waits)
    segment = 0
    for sample in samples:
        while (sample.time_ns - stk.START_NS) // (segment_ms * MS) > segment:
            segment += 1
            writer.end_segment(stk.START_NS + segment * segment_ms * MS)
        writer.add(sample)
    return writer.finish(stk.START_NS + int(length_ms * MS))
