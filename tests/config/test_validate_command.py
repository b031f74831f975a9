import csv
import os
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from yk.cli.validate import validate

CAUSES = {
    "053": "not 'wrong_text'",
    "054": "not valid YAML",
    "055": "'`'",
    "056": "tabs",
    "057": "'max' must be a mapping",
    "058": "unknown key 'quota.preemption.delay'",
    "059": "unknown key 'quota.preemption.delay'",
    "063": "invalid queue name '1-normal ...'",
    "066": "no 'queues'",
    "070": "'quotapreemptionenabled' must be true or false",
    "078": "no 'queues'",
    "079": "no 'queues'",
    "085": "no 'queues'",
    "092": "wildcard group",
    "096": "unknown key 'submitacl' in a partition",
    "097": "not valid YAML",
    "105": "root queue must not set resources",
}


def run(path):
    app = typer.Typer()
    app.command()(validate)
    return CliRunner().invoke(app, [str(path)], catch_exceptions=False)


@pytest.fixture
def public_configs():
    if not os.environ.get("YK_DATA"):
        pytest.skip("YK_DATA is unset: the public configurations belong to others and are not in this repository")
    return Path(os.environ["YK_DATA"]) / "configs"


def test_valid_file_gives_a_summary_and_its_warnings(tmp_path):
    path = tmp_path / "queues.yaml"
    path.write_text("partitions:\n- queues:\n  - {name: a, submitacl: '*', resources: {max: {cpu: 1}}}\n")
    result = run(path)
    assert result.exit_code == 0
    assert result.stdout == f"{path}: valid (1 partition, 2 queues, 0 placement rules, 1 warning)\n"
    assert result.stderr.startswith(f"warning: {path}:3: root.a: 'cpu'")


def test_reasons_go_to_stderr_as_plain_text(tmp_path):
    path = tmp_path / "[bold]\x1b[2J.yaml"
    path.write_text("partitions:\n- queues:\n  - name: '[/red] :smile:'\n")
    result = run(path)
    assert (result.exit_code, result.stdout) == (1, "")
    assert r"[bold]\x1b[2J.yaml:3:" in result.stderr
    assert "invalid queue name '[/red] :smile:'" in result.stderr


@pytest.mark.parametrize("name", ["missing.yaml", "."])
def test_unreadable_file_exits_with_one(name, tmp_path):
    result = run(tmp_path / name)
    assert result.exit_code == 1
    assert "cannot read the file" in result.stderr


def test_public_files(public_configs):
    with (public_configs / "verdicts.tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert len(rows) == 74
    for row in rows:
        path = public_configs / "queues" / row["file"]
        result = run(path)
        assert result.exit_code in {"accept": [0], "refuse": [1], "either": [0, 1]}[row["yk"]], result.output
        if row["yk"] == "refuse":
            assert CAUSES[path.stem] in result.stderr


def test_public_wrappers(public_configs):
    results = [run(path) for path in (public_configs / "wrappers").iterdir()]
    assert [result.exit_code for result in results] == [0, 0, 0]
    assert all("1 partition," in result.stdout for result in results)
