"""Converts large perf recordings, beside md5sum and samply.

Usage: import_perf.py [MEGABYTES]. It needs perf, and samply on PATH. The perf.data is a real
recording of python3; the text is that recording's first part, repeated with later times.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from measuring import Figures, compare, cost_of, words

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
from firefox import loaded  # noqa: E402
from harness import STACKTAP, info  # noqa: E402

WORK = "import ast, json\nwhile True: json.dumps(ast.dump(ast.parse(open(ast.__file__).read())))"


def record(path: Path, megabytes: int) -> None:
    """perf ends the workload when the file is large enough, and then fails with its signal."""
    options = ["-q", "-N", "-e", "cpu-clock", "-F", 20000, "-m", "16M", "--call-graph", "dwarf"]
    command = ("perf", "record", *options, f"--max-size={megabytes}M", "-o", path)
    subprocess.run(words((*command, "/usr/bin/python3", "-c", WORK)), capture_output=True)


def write_text(seed: bytes, path: Path, megabytes: int) -> None:
    parts = re.split(rb"(?<= )\d+(?=\.\d{6}:)", seed)
    with path.open("wb") as out:
        for second in range(1000, sys.maxsize):
            out.write(str(second).encode().join(parts))
            if out.tell() >= megabytes << 20:
                return


def costs(*command: object) -> Callable[[], Figures]:
    def measure() -> Figures:
        cost = cost_of(*command)
        return {"CPU seconds": cost.cpu_seconds, "MB": cost.megabytes}

    return measure


def main() -> None:
    megabytes = int(sys.argv[1]) if len(sys.argv) > 1 else 1024
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        text, short_text = folder / "all.txt", folder / "tenth.txt"
        data, short_data = folder / "all.data", folder / "tenth.data"
        svg, firefox = folder / "out.svg", folder / "out.json"
        record(short_data, megabytes // 10)
        seed = subprocess.check_output(words(("perf", "script", "--no-inline", "-i", short_data)))
        write_text(seed, text, megabytes)
        write_text(seed, short_text, megabytes // 10)
        contenders = {
            "to a flame graph": costs(STACKTAP, "convert", text, "-o", svg),
            "md5sum": costs("md5sum", text),
            "a tenth of it": costs(STACKTAP, "convert", short_text, "-o", svg),
            "to a Firefox profile": costs(STACKTAP, "convert", text, "-o", firefox),
        }
        compare(f"{text.stat().st_size >> 20} MiB of perf script text", 1, contenders)
        with loaded(firefox) as loader:
            shown = loader.ask("samples-top-down --max-lines 1", 0)["regularCallTree"]
        print(f"  Firefox's loader shows {shown['totalSamples']:,} of {info(text)['samples']:,}")
        text.unlink()

        record(data, megabytes)
        samply = ("samply", "import", "--save-only", "--unstable-presymbolicate")
        convert = (STACKTAP, "convert", "-o", firefox)
        contenders = {
            "--no-inline": costs(*convert, "--no-inline", data),
            "samply": costs(*samply, "-o", folder / "samply.json", data),
            "a tenth of it": costs(*convert, "--no-inline", short_data),
        }
        compare(f"{data.stat().st_size >> 20} MiB of perf.data to a Firefox profile", 1, contenders)


if __name__ == "__main__":
    main()
