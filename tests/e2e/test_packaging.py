"""What is installed, and the packages."""

import gzip
import re
import tarfile

import pytest

from harness import BUILD, ROOT, compile_workload, run, stacktap
from readers import read_folded

pytestmark = pytest.mark.surroundings

VERBS = re.findall(r"^  ([a-z]+)  ", stacktap("--help").stdout, re.MULTILINE)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def assert_does_the_main_job(agent, converter, folder):
    program = compile_workload("named.c", folder / "named")
    run(agent, "-F", 999, "-o", "a.stk", "--", program, 200, cwd=folder)
    run(converter, "convert", "a.stk", "-o", "a.folded", "-o", "a.html", "--strict", cwd=folder)
    stacks = read_folded(folder / "a.folded")
    assert sum(n for stack, n in stacks.items() if "enter" in stack) > 150


def test_installed_programs(prefix, tmp_path):
    assert_does_the_main_job(prefix / "bin/stacktap-agent", prefix / "bin/stacktap", tmp_path)
    for name in ("stacktap", "stacktap-agent"):
        assert re.fullmatch(
            rf"{name} \d+\.\d+\.\d+\n", run(prefix / "bin" / name, "--version").stdout
        )


@pytest.mark.parametrize("name, verbs", [("stacktap", VERBS), ("stacktap-agent", [""])])
def test_the_manual_page_has_every_option(prefix, name, verbs):
    source = gzip.decompress((prefix / f"share/man/man1/{name}.1.gz").read_bytes()).decode()
    page = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", input=source)
    assert page.stderr == "" and len(VERBS) == 13
    for verb in verbs:
        text = run(prefix / "bin" / name, *verb.split(), "--help").stdout
        section = page.stdout.partition(f"\nSTACKTAP {verb.upper()}\n" if verb else "SYNOPSIS")[2]
        options = re.findall(r"^  (-\S+(?: \S+)*)", text, re.MULTILINE)
        assert options or verb == "dump", verb
        for option in options:
            assert re.search(rf"^ +{re.escape(option)}( |$)", section, re.MULTILINE), option


@pytest.mark.parametrize(
    "line, choices",
    [
        ("stacktap co", "convert collect"),
        ("stacktap convert a.stk --inv", "--inverted"),
        ("stacktap collect --max", "--max-size --max-age"),
        ("stacktap convert -f f", "folded firefox"),
        ("stacktap convert a", ""),
        ("stacktap-agent --o", "--off-cpu --output --overwrite"),
        ("stacktap-agent --trigger c", "cpu= crash"),
        ("stacktap record -- ls --inv", ""),
        ("stacktap top --where un", "unit="),
        ("stacktap top --group-by l", "label:host label:unit label:container label:state"),
    ],
)
def test_completion(prefix, line, choices):
    script = """
        source "$0/share/bash-completion/completions/$1"
        PATH=$0/bin:$PATH COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _stacktap "$1" "${@: -1}" "${@: -2:1}"
        echo "${COMPREPLY[@]}"
    """
    assert run("bash", "-c", script, prefix, *line.split()).stdout.split() == choices.split()


@pytest.mark.static
def test_packages(tmp_path):
    run(ROOT / "packaging/make-packages.sh", tmp_path, BUILD)
    (agent,), (converter,) = tmp_path.glob("stacktap-agent_*.deb"), tmp_path.glob("stacktap_*.deb")
    needs = {deb: run("dpkg-deb", "-f", deb, "Depends").stdout for deb in (agent, converter)}
    assert "libbpf" in needs[agent] and not re.search("curl|yajl|stdc", needs[agent])
    assert "curl" in needs[converter] and "libbpf" not in needs[converter]

    for deb in needs:
        run("dpkg-deb", "-x", deb, tmp_path / "root")
    programs = tmp_path / "root/usr/bin"
    assert_does_the_main_job(programs / "stacktap-agent", programs / "stacktap", tmp_path)

    with tarfile.open(*tmp_path.glob("*.tar.gz")) as archive:
        archive.extractall(tmp_path / "static")
    (static,) = tmp_path.glob("static/*/stacktap-agent")
    assert "statically linked" in run("file", static).stdout
    assert_does_the_main_job(static, programs / "stacktap", static.parent)
