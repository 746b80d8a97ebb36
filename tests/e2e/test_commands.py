"""The command line, and how inputs are read and outputs written."""

import fcntl
import gzip
import os
import re
import resource
import shlex
import signal
import subprocess
import sys
import termios
import time

import pytest
import stk
from harness import STACKTAP, folded, run, running, stacktap
from terminal import stacktap_at_terminal

VERBS = ["record", "convert", "top", "stacks", "info", "dump", "collect", "pull", "keygen"]
TRACE = stk.trace({("main", "work"): 3, ("main",): 1})
STACKS = {("app", "main", "work"): 3, ("app", "main"): 1}
FOLDED = "app;main 1\napp;main;work 3\n"
LARGE_TRACE = stk.trace({("main", f"function_{n}"): 1 for n in range(5000)})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.stk").write_bytes(TRACE)
    return tmp_path


def refusal(*arguments, status=1, **options):
    result = stacktap(*arguments, status=status, **options)
    assert not result.stdout
    (line,) = result.stderr.splitlines()
    return line


def test_version_and_help():
    assert re.fullmatch(r"stacktap \d+\.\d+\.\d+\n", stacktap("--version").stdout)
    assert set(VERBS) <= set(re.findall(r"^  (\w+)  ", stacktap("--help").stdout, re.M))


@pytest.mark.parametrize("verb", VERBS)
def test_help_has_examples_that_use_its_options(verb):
    text = stacktap(verb, "--help").stdout
    assert text == stacktap("help", verb).stdout == stacktap(verb, "-h").stdout
    assert max(map(len, text.splitlines())) <= 80
    reference, examples = text.split("Examples:")
    uses = re.findall(rf"stacktap {verb} (.*?)(?: \| | -- |$)", examples, re.M)
    assert uses
    for option in re.findall(r"(?<!\S)--?[a-zA-Z][\w-]*", " ".join(uses)):
        assert re.search(rf" {option}[ ,]", reference)


@pytest.mark.parametrize(
    "words, cause",
    [
        ("", "name a verb"),
        ("covert", "'covert' is not a verb; choose from record, convert"),
        ("--frob", "unknown option --frob"),
        *[(f"{verb} --frob", f"--frob; see 'stacktap {verb} --help'") for verb in VERBS],
        ("convert -o x.svg", "name an input"),
        ("convert a.stk", "name an output"),
        ("convert a.stk -o", "missing argument for -o"),
        ("convert a.stk -o x.png", "x.png: the name does not tell the format"),
        ("convert a.stk -o x.svg -f png", "'png' is not a format"),
        ("convert a.stk -o x.svg -o ./x.svg", "given twice"),
        ("convert a.stk -o - -o /dev/stdout -f folded", "given twice"),
        ("convert a.stk -o . -f svg", "is a folder"),
        ("convert - - -o x.svg", "only once"),
        ("convert a.stk -o x.svg --group-by cpu", "not a grouping"),
        ("convert a.stk -o x.svg --metric wat", "no 'wat'; choose from samples, cpu"),
        ("top a.stk -n few", "not a number"),
        ("top a.stk --sort name", "self or total"),
        ("dump a.stk a.stk", "too many inputs"),
    ],
)
def test_wrong_usage(words, cause):
    assert cause in refusal(*words.split(), status=2)
    assert os.listdir() == ["a.stk"]


@pytest.mark.parametrize("verb", [["convert", "-o", "x.svg"], ["top"], ["info"], ["dump"]])
def test_bad_input(folder, verb):
    (folder / "picture").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(100))
    (folder / "nothing").touch()
    assert re.search("picture is not a profile.*stacktap trace", refusal(*verb, "picture"))
    assert "nothing is empty" in refusal(*verb, "nothing")
    assert "standard input is empty" in refusal(*verb, "-", input="")
    assert "gone\\x1b: No such file" in refusal(*verb, "gone\x1b")
    (folder / "bare").mkdir()
    assert "no stacktap trace below bare" in refusal(*verb, "bare")
    assert "is a terminal" in stacktap_at_terminal(*verb, "-", status=2)
    assert not (folder / "x.svg").exists()


def test_inputs_merge_whatever_their_names(folder):
    other = stk.trace({("main", "work"): 10, ("other",): 2})
    (folder / "-größe.svg").write_bytes(other)
    arguments = "convert", "-o", "x.folded", "-", "--", "-größe.svg"
    stacktap(*arguments, input=TRACE, encoding=None, env={**os.environ, "LC_ALL": "C"})
    assert (folder / "x.folded").read_text() == "app;main 1\napp;main;work 13\napp;other 2\n"


def test_more_inputs_than_descriptors(folder):
    for number in range(40):
        (folder / f"{number}.part").write_bytes(stk.trace({("main",): 1}, run_id=number + 1))
    result = stacktap(
        *["convert", *folder.glob("*.part"), "--last", "1h", "-f", "folded", "-o", "-"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, 20)),
    )
    assert result.stdout == "app;main 40\n"


def feed_and_wait(pipe, data):
    """Returns once the reader has taken the data."""
    pipe.write(data)
    pipe.flush()
    deadline = time.monotonic() + 60
    while int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder):
        assert time.monotonic() < deadline
        time.sleep(0.005)


def converting_a_pipe():
    return running(
        *[STACKTAP, "convert", "-", "-o", "x.folded"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_first_ctrl_c_lets_a_pipe_finish(folder):
    with converting_a_pipe() as process:
        feed_and_wait(process.stdin, TRACE[:3])
        process.send_signal(signal.SIGINT)
        assert b"Ctrl-C again" in process.stderr.readline()
        process.communicate(TRACE[3:])
    assert process.returncode == 0
    assert (folder / "x.folded").read_text() == FOLDED


def test_second_ctrl_c_gives_up_and_leaves_nothing():
    with converting_a_pipe() as process:
        feed_and_wait(process.stdin, TRACE[:3])
        process.send_signal(signal.SIGINT)
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    assert os.listdir() == ["a.stk"]


def test_several_outputs(folder):
    outputs = "-o x.svg -o x.pb.gz -o callgrind.out.x -o plain -o - -f folded".split()
    assert stacktap("convert", "a.stk", *outputs).stdout == FOLDED
    assert (folder / "plain").read_text() == FOLDED
    run("xmllint", "--noout", "x.svg")
    assert b"work" in gzip.decompress((folder / "x.pb.gz").read_bytes())
    assert "events:" in (folder / "callgrind.out.x").read_text()
    assert len(os.listdir()) == 5


def test_format_option_overrides_a_single_name(folder):
    stacktap("convert", "a.stk", "-o", "x.svg", "-f", "folded")
    assert (folder / "x.svg").read_text() == FOLDED


def test_output_keeps_links_and_permissions(folder):
    (folder / "real").touch(0o600)
    (folder / "link.folded").symlink_to("real")
    stacktap("convert", "a.stk", "-o", "link.folded", "-o", "new.folded", umask=0o027)
    assert (folder / "link.folded").is_symlink() and (folder / "real").read_text() == FOLDED
    assert [os.stat(name).st_mode & 0o777 for name in ("real", "new.folded")] == [0o600, 0o640]


def test_output_to_a_fifo_or_an_appended_stdout(folder):
    os.mkfifo("fifo")
    with running("cat", "fifo", stdout=subprocess.PIPE, text=True) as reader:
        stacktap("convert", "a.stk", "-o", "fifo", "-f", "folded")
        assert reader.stdout.read() == FOLDED
    (folder / "log").write_text("before\n")
    run("sh", "-c", '"$0" convert a.stk -f folded -o /dev/stdout >> log', STACKTAP)
    assert (folder / "log").read_text() == "before\n" + FOLDED


def test_inputs_and_traces_are_never_overwritten(folder):
    os.link("a.stk", "hard.svg")
    os.symlink("a.stk", "soft.svg")
    (folder / "other.svg").write_bytes(TRACE)
    for output in "a.stk", "hard.svg", "soft.svg":
        assert "also an input" in refusal("convert", "a.stk", "-f", "svg", "-o", output, status=2)
    with open("a.stk") as stdin:
        assert "also an input" in refusal("convert", "-", "-o", "hard.svg", stdin=stdin, status=2)
    run("sh", "-c", '"$0" convert a.stk -f folded -o - >> a.stk', STACKTAP, status=2)
    assert "other.svg is a trace" in refusal("convert", "a.stk", "-o", "other.svg")
    (folder / "packed.pb.gz").write_bytes(gzip.compress(TRACE))
    assert "packed.pb.gz is a trace" in refusal("convert", "a.stk", "-o", "packed.pb.gz")
    (folder / "broken.pb.gz").write_bytes(gzip.compress(b"text")[:12])
    stacktap("convert", "a.stk", "-o", "broken.pb.gz")
    assert (folder / "a.stk").read_bytes() == (folder / "other.svg").read_bytes() == TRACE


def test_trace_that_appears_during_conversion_is_kept(folder):
    with converting_a_pipe() as process:
        feed_and_wait(process.stdin, TRACE[:3])
        (folder / "x.folded").write_bytes(TRACE)
        assert b"is a trace" in process.communicate(TRACE[3:])[1]
    assert (process.returncode, (folder / "x.folded").read_bytes()) == (1, TRACE)


def test_outputs_are_checked_before_inputs_are_read(folder):
    assert "no/x.svg: No such file" in refusal("convert", "gone", "-o", "no/x.svg")
    (folder / "closed").mkdir(0o555)
    (folder / "kept.svg").touch(0o444)
    for output in "closed/x.svg", "kept.svg":
        plain_user = "setpriv", "--bounding-set", "-dac_override"
        result = run(*plain_user, STACKTAP, "convert", "gone", "-o", output, status=1)
        assert result.stderr == f"stacktap: cannot write {output}: Permission denied\n"


def test_full_disk_leaves_every_output_as_it_was(folder):
    (folder / "large.stk").write_bytes(LARGE_TRACE)
    (folder / "disk").mkdir()
    script = f"""
        mount -t tmpfs -o size=16k none disk && echo old > disk/x.folded
        {shlex.quote(str(STACKTAP))} convert large.stk -o first.folded -o disk/x.folded
        echo $? $(ls -A disk) $(cat disk/x.folded)"""
    result = run("unshare", "--mount", "sh", "-c", script)
    assert result.stdout == "1 x.folded old\n"
    assert re.fullmatch(r".*disk/x.folded: No space left on device; free .*\n", result.stderr)
    assert sorted(os.listdir()) == ["a.stk", "disk", "large.stk"]


def test_file_size_limit():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert "File too large" in refusal("convert", "a.stk", "-o", "x.svg", preexec_fn=limit)
    assert os.listdir() == ["a.stk"]


@pytest.mark.parametrize("words", ["convert -f folded -o -", "top", "info", "info --json", "dump"])
def test_full_standard_output(words):
    with open("/dev/full", "w") as full:
        streams = {"capture_output": False, "stdout": full, "stderr": subprocess.PIPE}
        assert "No space left" in refusal(*words.split(), "a.stk", **streams)


def test_reader_that_leaves_early_costs_no_file(folder):
    (folder / "large.stk").write_bytes(LARGE_TRACE)
    run("sh", "-c", '"$0" convert large.stk -f folded -o - -o x.folded | true', STACKTAP)
    assert len((folder / "x.folded").read_text().splitlines()) == 5000


@pytest.mark.parametrize("output", ["-", "/dev/tty"])
def test_only_text_goes_to_a_terminal(output):
    shown = stacktap_at_terminal("convert", "a.stk", "-f", "pprof", "-o", output, status=2)
    assert re.fullmatch("stacktap: pprof is binary.*\n", shown)
    assert FOLDED in stacktap_at_terminal("convert", "a.stk", "-f", "folded", "-o", output)


def test_progress_is_for_terminals_and_is_erased():
    shown = stacktap_at_terminal("convert", "a.stk", "-o", "x.svg")
    assert re.search("reading a.stk.*writing x.svg.*\r\x1b\\[Kstacktap: 4 samples", shown, re.S)
    assert not re.search("reading|\x1b", stacktap("convert", "a.stk", "-o", "x.svg").stderr)


def test_shape_options_reach_the_output():
    assert folded("a.stk") == STACKS
    assert folded("a.stk", "--metric", "cpu") == {s: n * 10**6 for s, n in STACKS.items()}
    assert folded("a.stk", "--group-by", "none") == {s[1:]: n for s, n in STACKS.items()}
    assert folded("a.stk", "--inverted") == {("app", "work", "main"): 3, ("app", "main"): 1}
    result = stacktap("convert", "a.stk", "--group-by", "label:zone", "-o", "x.svg")
    assert "no sample has the label 'zone'" in result.stderr
