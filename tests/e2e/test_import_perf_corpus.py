"""Files that other projects published, in the folder that STACKTAP_CORPUS names."""

import pytest
from harness import folded, info
from imports import convert_to_every_format, corpus

SAMPLES = {
    "perf-data/sleep.data": 7,
    "perf-data/sleep.compressed.data": 8,
    "perf-data/sleep.compressed2.pipe.data": 7,
    "perf-data/fibo.compressed2.pipe.data": 547,
    "perf-data/perf.data.callgraph-3.8": 1768,
    "perf-data/perf.data.raw_callgraph_branch-3.4": 513,
    "perf-data/perf.data.piped.ctx_switch_namespaces-4.14": 7,
    "perf-data/perf.data.piped.no_attr_ids-4.14": 7,
    "perf-data/perf.data.lost_samples-4.4": 191,
    "perf-data/perf.data.remmap-3.2": 198,
    "perf-data/perf.data.i686-3.4": 703,
    "perf-script/forks.linux-perf.txt": 561,
    "perf-script/one-sample.linux-perf.txt": 1,
    "perf-script/rust-mangled.linux-perf.txt": 96,
    "perf-script/simple-with-header.linux-perf.txt": 136,
    "perf-script/simple-with-pid.linux-perf.txt": 137,
    "perf-script/system-wide.linux-perf.txt": 556,
    "folded/perf-vertx-stacks-01-collapsed-all.txt": 285,
    "folded/recursion.txt": 10,
    "folded/simple.txt": 14,
    "folded/simple-crlf.txt": 14,
}


@pytest.mark.parametrize("name", SAMPLES)
def test_right_answer_and_every_output(tmp_path, name):
    path = corpus(name)
    convert_to_every_format(path, tmp_path)

    assert sum(folded(path, "--metric", "samples").values()) == SAMPLES[name]
    assert {gap["kind"] for gap in info(path)["gaps"]} <= {"loss"}
