"""Hand-made traces of heaps."""

import itertools

import stk
from harness import folded

KB, MB = 1000, 1000_000
METRICS = stk.CLOCK_METRICS + stk.HEAP_METRICS


def at(seconds):
    return stk.START_NS + round(seconds * stk.SECOND)


class HeapWriter(stk.Writer):
    """Its times are seconds after START_NS."""

    def __init__(self, start=0, **options):
        super().__init__(at(start), **{"metrics": METRICS, **options})
        self._numbers = itertools.count(1)

    def allocate(self, time, stack, size, objects=1, **more):
        self.add(stk.Sample(stack, at(time), size, stk.ALLOCATED, objects=objects, **more))

    def begin_inventory(self, time, entries, pid=100, heap=0):
        inventory = stk.Inventory(next(self._numbers), pid, heap, at(time), entries)
        self.add_inventory(inventory)
        return inventory

    def hold(self, inventory, born, stack, size, objects=1, **more):
        """`born` is None for before the recording."""
        more = {"thread": stk.Thread(inventory.pid, inventory.pid), "objects": objects, **more}
        born_ns = 0 if born is None else at(born)
        sample = stk.Sample(stack, inventory.time_ns, size, stk.HELD, **more)
        self.add(sample._replace(inventory=inventory, born_ns=born_ns))

    def inventory(self, time, entries, **whose):
        inventory = self.begin_inventory(time, len(entries), **whose)
        for entry in entries:
            self.hold(inventory, *entry)


def saved(tmp_path, data, name="heap.stk"):
    (tmp_path / name).write_bytes(data)
    return tmp_path / name


def amounts(metric, *arguments):
    """By stack, without the process."""
    return {stack[1:]: value for stack, value in folded(*arguments, "--metric", metric).items()}


def in_use(*arguments):
    return amounts("inuse_space", *arguments)
