"""`yk kube` when it cannot start."""

import subprocess
import sys

import pytest
from typer.testing import CliRunner

from yk.cli import app


def test_a_missing_extra_gives_a_hint(monkeypatch):
    monkeypatch.setitem(sys.modules, "aiohttp", None)
    result = CliRunner().invoke(app, ["kube"])
    hint = "error: yk kube needs its extra: pip install '.[kube]' in yk's source\n"
    assert (result.exit_code, result.stderr) == (1, hint)


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        ("--scheduler-name a/b", 2, "--scheduler-name must be"),
        ("--namespace ../other", 2, "--namespace must be"),
        ("--tls-key key.pem", 1, "TLS needs both"),
        ("", 1, "missing.yaml"),
    ],
)
def test_a_bad_start_is_one_line(tmp_path, flags, code, message):
    command = [sys.executable, "-m", "yk", "kube", "--kubeconfig", "missing.yaml", *flags.split()]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, line.startswith("error: "), message in line) == (code, True, True)
