"""Tells by its name whether a real program's site is a wrapper."""

import re

LOOKS_LIKE_A_WRAPPER = re.compile(
    r"alloc(?!_init)|strdup|memdup|pages_map|mmap|operator new|SetPermissions|PyObject_(GC_)?New"
)


def assert_no_wrapper_leads(profile):
    for metric in ("peak", "allocated"):
        names = [site["name"] for site in profile.json("--metric", metric)["top_sites"][:5]]
        assert len(names) == 5
        assert not [name for name in names if LOOKS_LIKE_A_WRAPPER.search(name.split("(")[0])], names
