"""Builds the Go workloads with each installation of Go."""

import functools
import os

import pytest
from harness import WORKLOADS, run
from runtimes import programs

STRIPPED = "-ldflags=-s -w"


class Go:
    def __init__(self, program, folder):
        self.program, self.folder = program, folder

    def run(self, *arguments, **options):
        # conda-forge's Go is set up to have no C compiler.
        environment = {**os.environ, "CC": "gcc", "CGO_ENABLED": "1"}
        return run(self.program, *arguments, env=environment, **options)

    @functools.cache
    def build(self, name, *flags):
        """The program must not be changed, since other tests get the same one."""
        output = self.folder / str(len(os.listdir(self.folder))) / name
        self.run("build", *flags, "-o", output, WORKLOADS / f"{name}.go")
        return output


@pytest.fixture(name="go", scope="module", params=programs("go", "go"))
def go_fixture(request, tmp_path_factory):
    return Go(request.param, tmp_path_factory.mktemp("go"))


def names_of(sample):
    """The functions of a trace's sample in user space, with the inlined ones, from the root."""
    frames = (frame for frame in sample.stack if frame.module.path != "[kernel]")
    return [name for f in frames for name in (f.name, *(s.inlined[0] for s in f.sources[1:]))]
