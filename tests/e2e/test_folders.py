"""A folder as an input."""

import gzip
import os
import resource

import pytest

import stk
import wire
from harness import folded, info, stacktap


def trace_of(function, **options):
    return stk.trace([(function,)], **options)


def functions(*arguments):
    return {stack[-1]: count for stack, count in folded(*arguments).items()}


def gap_kinds(*arguments):
    return [gap["kind"] for gap in info(*arguments)["gaps"]]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "traces" / "web1").mkdir(parents=True)
    (tmp_path / "traces" / "web1" / "a.stk").write_bytes(trace_of("first"))
    return tmp_path / "traces"


def test_what_a_running_collector_has_stored(tmp_path):
    with wire.collecting(tmp_path) as collector, wire.Sender(collector.port) as sender:
        sender.deliver(wire.make_blocks(6)[:4])

        assert functions(tmp_path, "--strict") == {f"step{n}": 1 for n in range(1, 5)}


def test_every_reading_verb_takes_one(folder):
    for verb in ("top",), ("info", "--json"), ("dump",), ("diff", folder), ("top", "--last", "1s"):
        assert stacktap(*verb, folder).stdout


def test_traces_are_known_by_content_and_all_else_is_passed_over(folder):
    (folder / "packed.stk.gz").write_bytes(gzip.compress(trace_of("packed")))
    (folder / "no ending").write_bytes(trace_of("plain"))
    (folder / ".hidden.stk").write_bytes(trace_of("hidden"))
    (folder / "notes.txt").write_text("these;would pass for folded stacks 5\n")
    (folder / "broken.gz").write_bytes(b"\x1f\x8b" + bytes(100))
    os.mkfifo(folder / "pipe.stk")
    stacktap("convert", folder, "-o", folder / "out.pb.gz", "-o", folder / "out.folded")

    assert functions(folder, "--strict") == {"first": 1, "packed": 1, "plain": 1}


def test_links_are_followed_but_not_in_a_loop(folder):
    elsewhere = folder.with_name("elsewhere")
    elsewhere.mkdir()
    (elsewhere / "b.stk").write_bytes(trace_of("linked"))
    folder.with_name("beside.stk").write_bytes(trace_of("beside"))
    links = {"web2": elsewhere, "here": ".", "up": "..", "top": "/", "self": "self", "no.stk": "x"}
    for name, target in links.items():
        (folder / name).symlink_to(target)

    assert functions(folder, "--strict") == {"first": 1, "linked": 1}


def test_files_that_are_still_being_written(folder):
    growing = stk.join(wire.make_blocks(3), open_ended=True)
    for size in 0, 5, stk.FILE_HEADER_SIZE:
        (folder / f"new{size}.stk").write_bytes(growing[:size])
    assert gap_kinds(folder) == []

    (folder / "growing.stk").write_bytes(growing[:-5])
    assert functions(folder) == {"first": 1, "step1": 1, "step2": 1}
    assert gap_kinds(folder) == ["cut_short"]


def test_a_ruined_trace_is_a_gap(folder):
    (folder / "zeros.stk").write_bytes(bytes(5000))

    assert "zeros.stk" in stacktap("top", folder, "--strict", status=3).stderr


def test_a_file_that_is_missing_from_a_run_is_a_gap(tmp_path):
    writer = stk.Writer()
    for _ in range(12):
        writer.add(stk.Sample(("f",)))
        writer.end_segment()
    for number, segment in enumerate(stk.split_segments(writer.finish())):
        (tmp_path / f"{number}.stk").write_bytes(stk.join([segment], open_ended=True))
    assert gap_kinds(tmp_path) == []

    (tmp_path / "5.stk").unlink()
    (gap,) = info(tmp_path)["gaps"]
    assert gap["kind"] == "missing" and "blocks 5 to 5" in gap["description"]


def test_a_folder_with_no_trace_is_refused(tmp_path):
    def refusal():
        return stacktap("top", tmp_path, status=1).stderr.partition(f"trace below {tmp_path}")[2]

    assert refusal() == "\n"
    (tmp_path / "notes").write_text("x")
    assert refusal() == f", only 1 other file ({tmp_path}/notes)\n"
    (tmp_path / "a.folded").write_text("main;work 500\n")
    assert "1 other profile" in refusal() and "one by one" in refusal()
    (tmp_path / "zeros.stk").write_bytes(bytes(5000))
    assert "zeros.stk does not begin as a trace does" in refusal()


def test_thousands_of_files_in_order_and_with_few_descriptors(tmp_path):
    hosts = [f"web{number:04}" for number in range(2000)]
    for host in reversed(hosts):
        (tmp_path / f"{host}.stk").write_bytes(trace_of("f", host=host))

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    lines = stacktap("dump", tmp_path, preexec_fn=limit).stdout.splitlines()
    assert [line for line in lines if line.startswith("file /")] == [
        f"file {tmp_path}/{host}.stk" for host in hosts
    ]
    assert len(info(tmp_path)["threads"]) == len(hosts)


def test_other_files_and_profiles_of_other_formats_are_counted(folder):
    (folder / ".hidden").write_text("Nobody means this one.\n")
    assert "note" not in stacktap("top", folder).stderr
    (folder / "README").write_text("These are the traces of last week.\n")
    assert f"not 1 other file ({folder}/README)" in stacktap("top", folder).stderr
    stacktap("convert", folder, "-o", folder / "a.pb.gz", "-o", folder / "b.json")

    for verb in "top", "dump":
        said = stacktap(verb, folder).stderr
        assert f"not 2 other profiles ({folder}/a.pb.gz, …) and 1 other file" in said


def test_the_note_about_other_files_is_of_no_host(folder):
    (folder / "README").touch()
    (folder / "b.stk").write_bytes(trace_of("f", host="web2", notes=["a flag is missing"]))

    first, second = info(folder)["notes"]
    assert first.startswith("only the traces") and second == "on web2: a flag is missing"
