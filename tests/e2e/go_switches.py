"""Judges recordings of go_switches.go and go_cgo.go, on any processor."""

import re

import stk
from chance import expect_count, expect_share
from go_programs import expect_job, names_of, once_known, whole_share
from harness import Share

# What follows the descent, with nothing in between.
CHAINS = {
    "growth": r"runtime\.morestack;runtime\.newstack;runtime\.copystack",
    "callers": r"main\.callers;runtime\.Callers;runtime\.callers;runtime\.systemstack;",
    "clock": r"main\.clock;time\.Now;(time\.runtimeNow;)?time\.now;",
    "signals": r"main\.signals;syscall\.Tgkill;.*;[\w.]*sigreturn",
}
SCHEDULER_ROOTS = {"runtime.mcall", "runtime.morestack", "gogo"}
LEVELS = 151


def has_all_registers(sample):
    """arm64's kernel puts them back one by one after a signal, which is slow in an emulator."""
    return all(frame.name != "__arm64_sys_rt_sigreturn" for frame in sample.stack[-1:])


def judge(samples):
    samples = once_known(samples)
    found = dict.fromkeys(CHAINS, 0)
    for sample in samples:
        names, labels = names_of(sample), dict(sample.thread.labels)
        family = [name for name in names if name in ("main.left", "main.right")]
        assert "runtime.systemstack_switch" not in names
        assert set(family) <= {f"main.{labels.get('family')}"} or not labels, names
        if sample.end != stk.WHOLE:
            continue
        if names[0] in SCHEDULER_ROOTS:
            assert not labels and not {"runtime.copystack", "runtime.systemstack"} & {*names[:3]}
        if any(f"main.{job}" in names for job in CHAINS):
            assert names[0] == "runtime.goexit" and len(family) == LEVELS, names
        for job, chain in CHAINS.items():
            found[job] += bool(re.search(rf"main\.(left|right);{chain}", ";".join(names)))
    growing = [names for names in map(names_of, samples) if "runtime.copystack" in names]

    expect_share(whole_share(filter(has_all_registers, samples))).at_least(0.995)
    expect_share(Share(sum(n[0] == "runtime.goexit" for n in growing), len(growing))).at_least(0.99)
    for count in found.values():
        expect_count(count).at_least(3)


def judge_cgo(samples, inlined=("main.mix",)):
    strangers = [s for s in samples if s.end == stk.WHOLE and "runtime" not in str(names_of(s))]

    expect_job(samples, "cgo", "main.Run", "runtime.cgocall", "runtime.asmcgocall")
    expect_job(samples, "cgo", "main.Run", "runtime.cgocallback", "main.backInGo", *inlined)
    expect_job(samples, "cgo", "runtime.goexit", "main.outliveStack", "runtime.asmcgocall")
    for names in map(names_of, once_known(samples)):
        if "runtime.asmcgocall" in names and names[0] == "runtime.goexit":
            before = names[: names.index("runtime.asmcgocall")]
            assert "main.descend" not in before and before[-1] == "runtime.cgocall", names
    expect_share(whole_share(once_known(samples))).at_least(0.995)
    assert {sample.thread.labels for sample in strangers} == {()}
    assert {sample.thread.labels for sample in samples} == {(), (("job", "cgo"),)}
