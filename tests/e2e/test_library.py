"""What libmemtrack.so brings into a program."""

import re

from support import LIBRARY, run, runtime

ALLOCATOR_HOOKS = {
    *("malloc", "calloc", "realloc", "reallocarray", "free"),
    *("posix_memalign", "aligned_alloc", "memalign", "valloc", "pvalloc"),
}
CXX_OPERATOR = re.compile(r"_Z(nw|na|dl|da)")


def exports(library):
    listing = run([runtime("nm"), "--dynamic", "--defined-only", "--format=posix", library]).stdout
    return {re.split("[@ ]", line)[0] for line in listing.splitlines()}


def system_library(name):
    return run(["cc", f"-print-file-name={name}"]).stdout.strip()


def test_hooks_every_allocator_function():
    operators = set(filter(CXX_OPERATOR.match, exports(system_library("libstdc++.so.6"))))

    assert len(operators) >= 20
    assert (ALLOCATOR_HOOKS | operators) - exports(LIBRARY) == set()


def test_exports_only_hooks_and_its_api():
    # A hook has the name of the function that it stands in for.
    not_libc = exports(LIBRARY) - exports(system_library("libc.so.6")) - {"__asan_default_options"}

    assert [name for name in not_libc if not CXX_OPERATOR.match(name) and name[:9] != "memtrack_"] == []


def test_needs_only_libc():
    dynamic = run([runtime("readelf"), "--dynamic", LIBRARY]).stdout
    needed = re.findall(r"\(NEEDED\).*\[(.+)\]", dynamic)

    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]
