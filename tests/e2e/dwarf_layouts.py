"""A small library in each layout of debug information, as first inputs of the DWARF fuzz target."""

import re
import shutil

from harness import run

SOURCE = """
struct Pair { int a, b; int sum() const { return a + b; } };
volatile int sink;
namespace { int twice(Pair pair) { return pair.sum() * sink; } }
[[gnu::cold]] void rare();
int run(int n) {
    auto step = [n](int i) { if (sink == 7) rare(); return twice({i, n}); };
    while (n--) sink = step(n) + sink;
    return sink;
}
"""
SMALL = "-shared", "-fPIC", "-nostdlib", "-Wl,-z,noseparate-code,-z,max-page-size=16"


def build(folder, compiler, *flags):
    (folder / "unit.cc").write_text(SOURCE)
    run(compiler, "-O2", "-g", "-fPIC", *flags, "-c", "unit.cc", cwd=folder)
    run("gcc", *SMALL, *(f for f in flags if f in ("-m32", "-flto")), "unit.o", cwd=folder)
    return folder / "a.out"


def with_sections_of(library, further_file):
    """The target takes the input's .dwo sections for the further file."""
    headers = run("readelf", "--section-headers", "--wide", further_file).stdout
    contents, options = further_file.read_bytes(), []
    for name, offset, size in re.findall(r" (\.debug_\w+)\S* +\w+ +\w+ (\w+) (\w+)", headers):
        piece = library.with_name(name)
        piece.write_bytes(contents[int(offset, 16) :][: int(size, 16)])
        options += ["--add-section", f"{name}{'' if 'index' in name else '.dwo'}={piece}"]
    run("objcopy", *options, library, library.with_name("joined"))
    return library.with_name("joined").read_bytes()


def layouts(folder):
    for flags in ("-gdwarf-2", "-gdwarf64", "-m32", "-flto", "-fdebug-types-section"):
        yield build(folder, "gcc", flags).read_bytes()
    for compiler, version, packer in [("gcc", 4, "dwp"), ("gcc", 5, ""), ("clang", 5, "llvm-dwp")]:
        library = build(folder, compiler, f"-gdwarf-{version}", "-gsplit-dwarf")
        yield with_sections_of(library, folder / "unit.dwo")
        if packer:
            run(packer, "-o", "unit.dwp", "unit.dwo", cwd=folder)
            yield with_sections_of(library, folder / "unit.dwp")
    library = build(folder, "gcc")
    for method in ("zlib-gnu", "zstd"):
        run("objcopy", f"--compress-debug-sections={method}", library, folder / "packed")
        yield (folder / "packed").read_bytes()
    for style in ([], ["--dwarf-5"]):
        copies = [folder / shutil.copy(library, folder / name) for name in ("one", "two")]
        run("dwz", *style, "--multifile", folder / "shared", *copies)
        yield with_sections_of(copies[0], folder / "shared")


def dwarf_seeds(folder):
    (folder / "layouts").mkdir()
    return (("dwarf", layout) for layout in layouts(folder / "layouts"))
