"""Builds the two compiled modules. Everything else is declared in pyproject.toml."""

import os
import sys
from glob import glob

from Cython.Build import cythonize
from pybind11.setup_helpers import ParallelCompile, Pybind11Extension
from setuptools import Extension, setup

CORE = "src/yk/_core"
HEADERS = sorted(glob(f"{CORE}/**/*.hpp", recursive=True))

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


def is_stale(target: str, source: str) -> bool:
    return os.path.getmtime(target) < max(map(os.path.getmtime, [source, __file__, *HEADERS]))


engine = Pybind11Extension(
    "yk._core._engine",
    sorted(glob(f"{CORE}/bindings/*.cpp")) + sorted(glob(f"{CORE}/engine/*.cpp")),
    depends=HEADERS,
    include_dirs=[f"{CORE}/engine"],
    cxx_std=20,
    extra_compile_args=FLAGS + WARNINGS,
    extra_link_args=SANITIZERS,
)
records = Extension(
    "yk._core._records",
    [f"{CORE}/_records.pyx"],
    extra_compile_args=["-O2", "-g0", *SANITIZERS],
    extra_link_args=SANITIZERS,
)

with ParallelCompile("YK_BUILD_JOBS", needs_recompile=is_stale):
    setup(
        ext_modules=[engine, *cythonize([records], build_dir="build/cython", quiet=True)],
        options={"build_ext": {"build_temp": OBJECTS}},
    )
