"""Which source file `stacktap annotate` takes, and what it says of it."""

import os
import shutil

import pytest

import stk
from annotations import annotate, read_listings, trace_of_addresses
from harness import STACKTAP, compile_workload, run, stacktap
from symbolizers import function_symbols, move_debug_info
from test_symbols_files import client_environment, debuginfod

INTERPRETER = stk.Module("/usr/bin/python3", stk.MODULE_INTERPRETED)
SCRIPT = "import os\n\ndef serve(request):\n\tanswer = 1\n\treturn answer\n"
PROGRAM = "int scale(int value)\n{\n\treturn value * 3;\n}\n"
LONG_AGO = stk.START_NS - 1000 * stk.SECOND


def save(path, text, time_ns=LONG_AGO):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    os.utime(path, ns=(time_ns, time_ns))
    return path


def script_trace(folder, file, name="serve"):
    frame = stk.Frame(name, INTERPRETER, stk.INTERPRETED, position=4, file=str(file), line=3)
    return save(folder / "a.stk", stk.trace({(frame,): 5}))


def shown(*arguments, line=4):
    """The file, the text of that line, and the warnings."""
    (listing,), warnings = annotate(*arguments)
    ((file, row),) = [
        (file, row) for (file, number), row in listing.lines.items() if number == line
    ]
    return file, row.text.strip(), " ".join(warnings)


@pytest.mark.parametrize(
    "saved",
    [
        SCRIPT,
        SCRIPT.replace("\n", "\r\n"),
        SCRIPT.replace("\n", "\r"),
        "\ufeff" + SCRIPT.rstrip(),
        SCRIPT.replace("os", "é").encode("latin-1"),
    ],
)
def test_a_file_as_it_is_saved(saved, tmp_path):
    file = save(tmp_path / "app.py", saved)

    assert shown(script_trace(tmp_path, file)) == (str(file), "answer = 1", "")


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda path: None, "was not found; give its folder with --source-dir"),
        (lambda path: save(path, SCRIPT.encode("utf-16")), "is UTF-16"),
        (lambda path: save(path, b"\0\1\2"), "is not text"),
        (lambda path: os.truncate(save(path, ""), 65 << 20), "larger than 64 MiB"),
        (os.mkfifo, "not a regular file"),
        (lambda path: path.symlink_to("/dev/zero"), "not a regular file"),
    ],
)
def test_without_its_source_a_line_keeps_its_cost(make, cause, tmp_path):
    make(tmp_path / "app.py")
    (listing,), (warning,) = annotate(script_trace(tmp_path, tmp_path / "app.py"))

    assert listing.lines == {(str(tmp_path / "app.py"), 4): (5, 5, "")}
    assert cause in warning and "app.py" in warning


@pytest.mark.parametrize(
    "text, time_ns, doubt",
    [
        (SCRIPT, stk.START_NS + 99 * stk.SECOND, "is newer than the recording"),
        ("# A new line\n" + SCRIPT, LONG_AGO, "serve does not start at its line 3"),
        ("\n\ndef serve(): pass\n", LONG_AGO, "it has 3 lines, and line 4 ran"),
    ],
)
def test_another_version_is_doubted(text, time_ns, doubt, tmp_path):
    trace = script_trace(tmp_path, save(tmp_path / "app.py", text, time_ns))
    file, _, warnings = shown(trace)

    assert doubt in warnings
    assert file.endswith("app.py (perhaps not the version that ran)")


def test_a_time_since_boot_casts_no_doubt(tmp_path):
    frame = stk.Frame("serve", INTERPRETER, stk.INTERPRETED, position=4, line=3)
    frame = frame._replace(file=str(save(tmp_path / "app.py", SCRIPT)))
    trace = save(tmp_path / "a.stk", stk.trace({(frame,): 5}, start_ns=86400 * stk.SECOND))

    assert shown(trace)[1:] == ("answer = 1", "")


def test_a_decorator_is_no_cause_for_doubt(tmp_path):
    file = save(tmp_path / "app.py", SCRIPT.replace("\n\ndef", "\n\n@cached\ndef"))

    assert shown(script_trace(tmp_path, file))[2] == ""


def test_a_folder_gives_the_file_that_shares_most_of_the_path(tmp_path):
    for name in "util.py", "db/util.py", "web/util.py", "vendor/x/util.py":
        save(tmp_path / "checkout" / name, SCRIPT.replace("1", repr(name)))
    folder = "--source-dir", tmp_path / "checkout"

    def answer(recorded):
        return shown(script_trace(tmp_path, recorded), *folder)[1:]

    assert answer("/srv/app/web/util.py") == ("answer = 'web/util.py'", "")
    assert answer("/srv/app/util.py") == ("answer = 'util.py'", "")
    assert answer("x/util.py") == ("answer = 'vendor/x/util.py'", "")
    assert answer("C:\\app\\db\\util.py") == ("answer = 'db/util.py'", "")


def test_a_namesake_in_the_folder_is_not_taken_for_a_library(tmp_path):
    save(tmp_path / "checkout/util.py", SCRIPT.replace("serve", "other"))
    library = save(tmp_path / "lib/http/util.py", SCRIPT)
    folder = "--source-dir", tmp_path / "checkout"

    assert shown(script_trace(tmp_path, library), *folder)[0] == str(library)
    assert shown(script_trace(tmp_path, library, "<module>"), *folder)[0] == str(library)
    assert "was not found" in shown(script_trace(tmp_path, "/gone/util.py"), *folder)[2]
    assert "name alone" in shown(script_trace(tmp_path, "/gone/util.py", "<module>"), *folder)[2]


def test_two_files_that_fit_alike_are_both_named(tmp_path):
    for name, answer in ("a", "1"), ("b", "1"), ("c", "2"):
        save(tmp_path / "all" / name / "src/app.py", SCRIPT.replace("1", answer))
    warning = shown(script_trace(tmp_path, "/srv/src/app.py"), "--source-dir", tmp_path / "all")[2]

    assert "a/src/app.py is taken" in warning and "c/src/app.py fits as well" in warning


def test_a_nameless_function_goes_by_the_others_in_its_file(tmp_path):
    save(tmp_path / "mine/src/lib.py", SCRIPT.replace("serve", "other"))
    save(tmp_path / "theirs/src/lib.py", SCRIPT)
    frame = stk.Frame(
        "serve", INTERPRETER, stk.INTERPRETED, position=4, file="/x/src/lib.py", line=3
    )
    trace = save(tmp_path / "a.stk", stk.trace([(frame, frame._replace(name="<lambda>"))]))

    assert "was not found" in shown(trace, "--source-dir", tmp_path / "mine")[2]
    assert shown(trace, "--source-dir", tmp_path)[::2] == (str(tmp_path / "theirs/src/lib.py"), "")


def test_the_folder_goes_before_the_recorded_path(tmp_path):
    working = save(tmp_path / "work/src/app.py", SCRIPT.replace("1", "2"))
    save(tmp_path / "release/src/app.py", SCRIPT)
    trace = script_trace(tmp_path, working)

    assert shown(trace, "--source-dir", tmp_path / "release")[1] == "answer = 1"
    assert "not a folder" in stacktap("annotate", trace, "--source-dir", trace, status=2).stderr


def test_source_and_names_stay_text(tmp_path):
    text = SCRIPT.replace("1", "'\x1b[2J\u202e\x07" + "x" * 1_000_000 + "'")
    trace = script_trace(tmp_path, save(tmp_path / "\x1b[1m.py", text), "\x1b]0;a\x07.serve")
    result = stacktap("annotate", trace)

    assert "answer = '\\x1b[2J\\u202e\\x07xxx" in result.stdout and len(result.stdout) < 2000
    assert not set(result.stdout + result.stderr) & set("\x1b\x07\u202e")


def build(folder, compiler, *flags):
    """A library's source, and a trace of it."""
    source = save(folder / "src/scale.c", PROGRAM)
    library = compile_workload(source, folder / "scale.so", "-shared", *flags, compiler=compiler)
    (scale,) = [symbol for symbol in function_symbols(library) if symbol.name == "scale"]
    far = {"start_ns": 4_000_000_000 * stk.SECOND}
    return source, save(folder / "a.stk", trace_of_addresses(library, [scale.address], **far))


@pytest.mark.parametrize("flags", [(), ("-gsplit-dwarf",)])
def test_a_checksum_decides(flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, trace = build(tmp_path, "clang", "-gdwarf-5", *flags)
    tomorrow = (tmp_path / "scale.so").stat().st_mtime_ns + 86400 * stk.SECOND
    save(source, PROGRAM, tomorrow)
    assert shown(trace, line=3)[1:] == ("return value * 3;", "")

    save(source, PROGRAM.replace("3", "4"))
    _, text, warning = shown(trace, line=3)
    assert text == "" and "scale.c has another checksum than the build's" in warning

    save(tmp_path / "all/new/src/scale.c", PROGRAM.replace("3", "5"))
    right = save(tmp_path / "all/old/scale.c", PROGRAM.replace("\n", "\r\n"))
    found = shown(trace, "--source-dir", tmp_path / "all", line=3)
    assert found == (str(right), "return value * 3;", "")


@pytest.mark.parametrize("name, is_taken", [("scale.h", True), ("private.key", False)])
def test_a_checksum_vouches_only_for_source(name, is_taken, tmp_path):
    source = save(tmp_path / "a.c", f'#include "{save(tmp_path / name, PROGRAM)}"\n')
    library = compile_workload(source, tmp_path / "a.so", "-shared", "-gdwarf-5", compiler="clang")
    (scale,) = [symbol for symbol in function_symbols(library) if symbol.name == "scale"]
    trace = save(tmp_path / "a.stk", trace_of_addresses(library, [scale.address]))
    said = stacktap("convert", trace, "--source", "-o", tmp_path / "a.html").stderr

    assert (f"{name} (4 of 4 lines)" in said) == is_taken
    assert ("not named as a source file" in said) != is_taken


def test_without_a_build_id_no_option_is_offered_for_the_instructions(tmp_path):
    frame = stk.Frame("scale", stk.Module("/opt/app", build_id=""), stk.EXACT, position=4096)
    trace = save(tmp_path / "a.stk", stk.trace({(frame,): 5}))

    assert "no build ID to match a file by; link it" in stacktap("annotate", trace, "--asm").stderr


def test_without_a_checksum_a_newer_file_is_doubted(tmp_path):
    source, trace = build(tmp_path, "gcc")
    assert shown(trace, line=3)[1:] == ("return value * 3;", "")

    save(source, PROGRAM, (tmp_path / "scale.so").stat().st_mtime_ns + stk.SECOND)
    assert "scale.c is newer than the build" in shown(trace, line=3)[2]


@pytest.mark.thorough
def test_debuginfod_gives_the_source_and_the_program(tmp_path):
    source, trace = build(tmp_path, "gcc")
    move_debug_info(tmp_path / "scale.so", tmp_path / "served/scale.debug")
    shutil.move(tmp_path / "scale.so", tmp_path / "served")
    options = {"env": {**os.environ, **client_environment(tmp_path)}}
    # The server has the source where it was built, and the client sees an empty folder there.
    hide = "unshare", "-m", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', source.parent
    with debuginfod(tmp_path / "served", tmp_path / "log") as prefix:
        command = "annotate", trace, "--asm", "--debuginfod", "http://127.0.0.1:8002"
        result = run(*prefix, *hide, STACKTAP, *command, **options)
    (listing,) = read_listings(result.stdout)
    ((file, row),) = [(key[0], row) for key, row in listing.lines.items() if row.total]

    assert file.startswith(str(tmp_path / "cache")) and row.text.strip() == "return value * 3;"
    assert any(row.text.startswith("ret") for row in listing.instructions.values())
    assert "warning" not in result.stderr
