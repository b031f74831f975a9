"""Builds the compiled modules. Everything else is declared in pyproject.toml."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from Cython.Build import cythonize
from pybind11.setup_helpers import Pybind11Extension
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CORE = Path("src/yk/_core")
# The folders of a row are compiled as one unit, since reading the headers takes much of the time. What no placement
# runs through is optimised less.
UNITS = {
    "bindings": "-O2",
    "base state placement queueing": "-O3",
    "inspect persist": "-O1",
    "ledger": "-O3",
    "preemption": "-O2",
    "actions": "-O3",
}

# A fused multiply-add would break near-ties differently from one processor to the next.
FLAGS = ["-ffp-contract=off", "-Wall", "-Wextra", *(["-Werror"] if os.environ.get("YK_WERROR") else [])]
SANITIZERS = []
if os.environ.get("YK_SANITIZE"):
    SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    # Python's own flags include -fwrapv, under which an overflow would go unreported.
    FLAGS += [*SANITIZERS, "-Og", "-g1", "-fno-wrapv", "-fno-omit-frame-pointer", "-D_GLIBCXX_ASSERTIONS"]
# A fixed place, so that pip and `build_ext` share their work; one for each set of flags.
OBJECTS = f"build/objects-{sys.implementation.cache_tag}{'-sanitized' if SANITIZERS else ''}"


def write_unit(folders: str) -> str:
    path = Path(f"build/units/{folders.replace(' ', '-')}.cpp")
    sources = [source for folder in folders.split() for source in sorted(CORE.glob(f"**/{folder}/**/*.cpp"))]
    text = "".join(f'#include "../../{source.as_posix()}"\n' for source in sources)
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return str(path)


def is_stale(target: Path) -> bool:
    """By the list of the files read, which the compiler wrote beside it."""
    if not (target.exists() and target.with_suffix(".d").exists()):
        return True
    inputs = [Path(__file__), *map(Path, target.with_suffix(".d").read_text().replace("\\\n", "").split()[1:])]
    return not all(path.exists() and path.stat().st_mtime <= target.stat().st_mtime for path in inputs)


class BuildUnits(build_ext):
    """Compiles only the stale units, side by side, each at its own level."""

    command_name = "build_ext"  # by which setuptools finds its options

    def build_extensions(self) -> None:
        compile_sources = self.compiler.compile

        def compile_stale(sources: list[str], extra_postargs: list[str], **options: object) -> list[str]:
            def compile_one(source: str, target: str) -> None:
                if is_stale(Path(target)):
                    compile_sources(
                        [source], extra_postargs=[LEVELS.get(source, "-O2"), "-MMD", *extra_postargs], **options
                    )

            targets = self.compiler.object_filenames(sources, output_dir=self.build_temp)
            list(workers.map(compile_one, sources, targets))
            # Of the copies of an inline function the linker keeps the first, so the best optimised go first.
            by_level = sorted(zip((LEVELS.get(source, "") for source in sources), targets, strict=True), reverse=True)
            return [target for _, target in by_level]

        self.compiler.compile = compile_stale
        with ThreadPoolExecutor(int(os.environ.get("YK_BUILD_JOBS", 0)) or os.cpu_count()) as workers:
            super().build_extensions()


LEVELS = {write_unit(folders): level for folders, level in UNITS.items()}
engine = Pybind11Extension(
    "yk._core._engine",
    list(LEVELS),
    depends=[str(path) for path in CORE.rglob("*.[ch]pp")],
    include_dirs=[str(CORE / "engine")],
    cxx_std=20,
    extra_compile_args=FLAGS,
    extra_link_args=SANITIZERS,
)
cython_modules = [
    Extension(f"yk._core.{path.stem}", [str(path)], extra_compile_args=["-g0", *SANITIZERS], extra_link_args=SANITIZERS)
    for path in sorted(CORE.glob("*.pyx"))
]

setup(
    ext_modules=[engine, *cythonize(cython_modules, build_dir="build/cython", quiet=True)],
    cmdclass={"build_ext": BuildUnits},
    options={"build_ext": {"build_temp": OBJECTS, "parallel": 2}},
)
