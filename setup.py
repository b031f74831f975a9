"""Builds the two compiled modules. Everything else is declared in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from pybind11.setup_helpers import ParallelCompile, Pybind11Extension
from setuptools import Extension, setup

CORE = Path("src/yk/_core")
HEADERS = sorted(CORE.rglob("*.hpp"))

# Files are compiled in a few groups. Calls within a group can be inlined, which the files that every placement runs
# through need, and the headers, which take most of the time, are read once a group.
PLACING = "allocate asks columns engine ledger node_index node_search nodes openings ranking schedule sleepers"
REPORTING = (
    "audit audit_neighbours audit_parking checkpoint demand events explain explain_nodes rehearsal report restore"
)
GROUPS = {
    "bindings": sorted(CORE.glob("bindings/*.cpp")),
    "placing": [CORE / f"engine/{name}.cpp" for name in PLACING.split()],
    "reporting": [CORE / f"engine/{name}.cpp" for name in REPORTING.split()],
}
GROUPS["policy"] = sorted(set(CORE.glob("engine/*.cpp")) - {*GROUPS["placing"], *GROUPS["reporting"]})

# A fused multiply-add would break near-ties differently from one processor to the next.
FLAGS = ["-O3", "-ffp-contract=off"]
WARNINGS = ["-Wall", "-Wextra", *(["-Werror"] if os.environ.get("YK_WERROR") else [])]
SANITIZERS = []
if os.environ.get("YK_SANITIZE"):
    SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    # Python's own flags include -fwrapv, under which an overflow would go unreported.
    FLAGS += [*SANITIZERS, "-O1", "-g1", "-fno-wrapv", "-fno-omit-frame-pointer", "-D_GLIBCXX_ASSERTIONS"]
# A fixed place, so that pip and `build_ext` share their work; one for each set of flags.
OBJECTS = f"build/objects-{sys.implementation.cache_tag}{'-sanitized' if SANITIZERS else ''}"


def write_group(name: str) -> str:
    path = Path(f"build/groups/{name}.cpp")
    text = "".join(f'#include "../../{source.as_posix()}"\n' for source in GROUPS[name])
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return str(path)


def is_stale(target: str, source: str) -> bool:
    parts = GROUPS.get(Path(source).stem)
    inputs = [source, __file__, *(parts + HEADERS if parts else [])]
    return os.path.getmtime(target) < max(map(os.path.getmtime, inputs))


engine = Pybind11Extension(
    "yk._core._engine",
    [write_group(name) for name in GROUPS],
    depends=[str(path) for path in (*HEADERS, *CORE.rglob("*.cpp"))],
    include_dirs=[str(CORE / "engine")],
    cxx_std=20,
    extra_compile_args=FLAGS + WARNINGS,
    extra_link_args=SANITIZERS,
)
records = Extension(
    "yk._core._records",
    [str(CORE / "_records.pyx")],
    extra_compile_args=["-O2", "-g0", *SANITIZERS],
    extra_link_args=SANITIZERS,
)

with ParallelCompile("YK_BUILD_JOBS", needs_recompile=is_stale):
    setup(
        ext_modules=[engine, *cythonize([records], build_dir="build/cython", quiet=True)],
        options={"build_ext": {"build_temp": OBJECTS}},
    )
