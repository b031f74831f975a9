"""From a file to its text, within the stated limits."""

from pathlib import Path

from yk.sim.bounds import MAX_FILE_BYTES, MAX_LINES
from yk.sim.errors import SimulationError

_NOT_TEXT = "this is not UTF-8 text; save it as CSV UTF-8"


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise SimulationError(f"{path}: cannot read the file: {error.strerror or error}") from None
    if len(content) > MAX_FILE_BYTES:
        raise SimulationError(f"{path}: the file is too large: the limit is {MAX_FILE_BYTES >> 20} MiB")
    if max(content.count(b"\n"), content.count(b"\r")) > MAX_LINES:
        raise SimulationError(f"{path}: the file has too many lines: the limit is {MAX_LINES:,}")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SimulationError(f"{path}:{line}: {_NOT_TEXT}") from None
    if "\0" in text:
        raise SimulationError(f"{path}: {_NOT_TEXT}")
    return text
