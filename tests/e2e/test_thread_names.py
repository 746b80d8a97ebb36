"""A thread that its runtime has named is one thread, also in samples that lack that name."""

import stk
from harness import info
from stk import Sample, Thread


def threads_of(folder, blocks, *options):
    writer = stk.Writer()
    for block in blocks:
        for thread in block:
            writer.add(Sample(("main",), thread=thread))
        writer.flush()
    (folder / "a.stk").write_bytes(writer.finish())
    threads = info(folder / "a.stk", *options)["threads"]
    return {(thread["tid"], thread["name"]): thread["value"] for thread in threads}


def named(name):
    return Thread(tid=7, name=name, is_named_by_runtime=True)


def test_the_name_reaches_back_to_the_start_of_its_block_and_on_to_later_ones(tmp_path):
    unnamed, other = Thread(tid=7), Thread(tid=8)
    blocks = [[unnamed, other, named("worker")], [unnamed, other]]

    assert threads_of(tmp_path, blocks) == {(7, "worker"): 3, (8, "app"): 2}
    assert threads_of(tmp_path, blocks, "--thread", "worker") == {(7, "worker"): 3}


def test_after_a_rename_they_get_the_new_name(tmp_path):
    blocks = [[named("old"), Thread(tid=7)], [named("new"), Thread(tid=7), Thread(tid=7)]]

    assert threads_of(tmp_path, blocks) == {(7, "old"): 2, (7, "new"): 3}


def test_another_program_with_that_id_keeps_its_own_name(tmp_path):
    blocks = [[named("worker"), Thread(tid=7, process_name="sh", name="sh")]]

    assert threads_of(tmp_path, blocks) == {(7, "worker"): 1, (7, "sh"): 1}
