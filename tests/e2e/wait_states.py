"""What a recording of workloads/states.c must show on any kernel, if it was sent SIGUSR1."""

from harness import folded
from recording import has_chain

STATES = {
    "lock": "mutex rwlock semaphore flock kernel_mutex",
    "io": "pipe socket fifo splice",
    "sleep": "condition epoll nap",
}
WAKERS = {"mutex": "release_mutex", "pipe": "feed_pipe", "socket": "feed_socket"}


def longest_wait(trace, thread, *options):
    stacks = folded(trace, "--thread", thread, "--metric", "wait", *options)
    return max(stacks, key=stacks.get)


def state_of(trace, thread, *options):
    group = longest_wait(trace, thread, "--group-by", "label:state", *options)[0]
    return group.removeprefix("state=")


def check_states(trace, *options):
    for state, threads in STATES.items():
        for thread in threads.split():
            assert state_of(trace, thread, *options) == state, thread
    for thread, function in WAKERS.items():
        stack = longest_wait(trace, thread, "--wakers", *options)
        assert has_chain(stack, "wait_in_way", "[woken by states]", "_start", "main", function)
    # Not the thread that the timer happens to interrupt.
    naps = folded(trace, "--thread", "nap", "--wakers", *options)
    marks = {name for stack in naps for name in stack if name.startswith("[woken")}
    assert marks == {"[woken by a timer]"}, naps
