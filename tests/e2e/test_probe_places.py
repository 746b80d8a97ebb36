"""The places for probes in real allocators see each call once, with its arguments and result."""

import os
from pathlib import Path

import pytest
from harness import ROOT, TOOLS, compile_workload, run

pytestmark = pytest.mark.thorough
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
ALLOCATORS = {
    "glibc": LIBRARIES / "libc.so.6",
    "musl": Path("/usr/lib/x86_64-linux-musl/libc.so"),
    "jemalloc": LIBRARIES / "libjemalloc.so.2",
    "tcmalloc": LIBRARIES / "libtcmalloc_minimal.so.4",
    "mimalloc": LIBRARIES / "libmimalloc.so.2",
}
OF_C = "malloc:1 calloc:2 realloc:2 posix_memalign:3:stores aligned_alloc:2 memalign:2 valloc:1"
OF_CXX = "_Znwm:1 _Znam:1 _ZnwmRKSt9nothrow_t:1"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("probed")
    flags = "-I", ROOT, "-idirafter", "/usr/include", "-idirafter", "/usr/include/x86_64-linux-gnu"
    for compiler in ("gcc", "musl-gcc"):
        compile_workload("probed_allocator.c", folder / compiler, *flags, compiler=compiler)
    return folder


def probe(programs, allocator, request):
    """How many calls were seen wrongly; and for each call, the hits and the single steps."""
    name, library = request.split(":")[0], ALLOCATORS[allocator]
    places = run(TOOLS / "probe_places", library, request).stdout.splitlines(keepends=True)
    places = places[:1] if name == "free" else places
    assert [line for line in places if " open " in line] == []

    preload = {} if allocator in ("glibc", "musl") else {"LD_PRELOAD": str(library)}
    program = programs / ("musl-gcc" if allocator == "musl" else "gcc")
    result = run(program, name, input="".join(places), env={**os.environ, **preload})
    calls, wrong, hits, stepped = map(int, result.stdout.split())
    return wrong, hits / calls, stepped / calls


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_each_call_is_seen_once(programs, allocator):
    requests = f"{OF_C} free:1 {'' if allocator in ('glibc', 'musl') else OF_CXX}".split()
    seen = {request: probe(programs, allocator, request) for request in requests}
    print(seen)

    assert [request for request, (wrong, _, _) in seen.items() if wrong] == []
    for request, most_hits in ("malloc:1", 2.7), ("free:1", 1):
        _, hits, stepped = seen[request]
        assert hits <= most_hits and stepped < 0.05
