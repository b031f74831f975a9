"""Several runs in one command, and the page that shows them."""

import csv
import re
import sys
import threading
from html.parser import HTMLParser
from pathlib import Path

import pytest

from yk.sim import runs
from yk.sim.errors import SimulationError

EXAMPLES = Path(__file__).parents[2] / "examples"
FILES = ["--nodes", EXAMPLES / "nodes.csv", "--jobs", EXAMPLES / "jobs.csv"]
CONFIGS = ["--config", EXAMPLES / "queues.yaml", "--config", EXAMPLES / "queues-no-preemption.yaml"]
STRICT = """partitions:
  - name: default
    placementrules: [{name: provided, create: true}]
    queues:
      - name: root
        submitacl: '*'
        childtemplate: {properties: {yk.backfill: strict}}
        queues: [{name: fixed, properties: {yk.backfill: strict}}]
"""


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts, self.chart_texts = [], [], [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        (self.chart_texts if self.tags[-1:] == ["text"] else self.texts).append(text)


@pytest.fixture
def blocked(write):
    """The second job is blocked until 100 s. Unless the queue is strict, the third passes it."""

    def blocked(queue="q"):
        rows = "".join(f"{row},{queue}\n" for row in ("0,100,100,3", "0,10,10,4", "0,50,50,1"))
        jobs = write("jobs.csv", "submit,duration,estimate,cpu,queue\n" + rows)
        return ["--nodes", write("nodes.csv", "name,cpu\nn,4\n"), "--jobs", jobs]

    return blocked


def test_each_run_gives_what_it_gives_alone(summary_of):
    both = summary_of(*FILES, *CONFIGS)
    alone = [summary_of(*FILES, "--config", path) | {"run": path.name, "timing": None} for path in CONFIGS[1::2]]
    assert [run | {"timing": None} for run in both["runs"]] == alone
    [difference] = both["differences"]
    assert (difference["run"], difference["against"]) == ("queues-no-preemption.yaml", "queues.yaml")
    assert difference["preemptions"] == -alone[0]["preemptions"] < 0
    assert difference["lost_resource_s"]["vcore"] == -alone[0]["lost_resource_s"]["vcore"]
    before, after = (run["queues"]["root.ml"]["p95_wait_s"] for run in alone)
    assert difference["queues"]["root.ml"]["p95_wait_s"] == after - before


@pytest.mark.parametrize("queue", ["fixed", "created"])
def test_backfill_overrides_the_configuration(summary_of, blocked, write, queue):
    arguments = [*blocked(queue), "--config", write("queues.yaml", STRICT)]
    assert summary_of(*arguments)["max_wait_s"] == 110
    assert summary_of(*arguments, "--backfill", "easy")["max_wait_s"] == 100


def test_the_printed_differences(command, blocked):
    printed = command(*blocked(), "--backfill", "strict", "--backfill", "easy").stdout
    assert re.search(r"Mean wait +1m 10s +33s +-52%", printed)
    assert re.search(r"Median wait by queue\s+root.q +1m 40s +0s +-100%", printed)
    assert re.search(r"vcore +60.9% +88.6% +\+27.7 pt", printed)


def test_runs_are_named_apart_and_names_stay_text_in_csv(command, blocked, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old").mkdir()
    write("=q.yaml", STRICT), write("old/=q.yaml", STRICT)
    command(*blocked(), "--config", "=q.yaml", "--config", "old/=q.yaml", "--config", "=q.yaml", "--out", "out.csv")
    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert [row["run"] for row in rows] == ["'=q.yaml"] * 3 + ["old/=q.yaml"] * 3 + ["'=q.yaml again"] * 3


def test_runs_overlap_and_a_failure_stops_the_others(command, blocked, monkeypatch):
    both_running, stopped = threading.Barrier(2, timeout=20), []

    def simulate(cluster, workload, config, progress):
        both_running.wait()
        if config.partitions[0].root.template.policy.backfill == "easy":
            raise SimulationError("it broke")
        try:
            while True:
                progress(0)
        finally:
            stopped.append(True)

    monkeypatch.setattr(runs, "simulate", simulate)
    outcome = command(*blocked(), "--backfill", "strict", "--backfill", "easy")
    assert (outcome.exit_code, outcome.stderr, stopped) == (1, "error: easy: it broke\n", [True])


def test_the_page_is_self_contained_and_names_stay_text(command, write, tmp_path):
    name = r"<img src=x>$\frac{研$&amp;"
    nodes = write("nodes.csv", f"name,resource:{name}\nn,1\n")
    jobs = write("<b>.csv", f"job,submit,duration,resource:{name}\na,0,5,1\nb,0,5,1\n<script>,0,5,2\nc,<u>,5,1\n")
    configs = [f"--config={write(file, STRICT.replace('fixed', 'default'))}" for file in ("<em>.yaml", "_$b$.yaml")]
    outcome = command("--nodes", nodes, "--jobs", jobs, *configs, "--report", tmp_path / "page.html")
    assert (outcome.exit_code, outcome.stderr) == (0, "")
    page = Page(tmp_path / "page.html")
    assert page.tags.count("svg") == 4
    assert not {"img", "script", "link", "em", "u"} & set(page.tags)
    assert all(value.startswith("#") for key, value in page.attributes if key.endswith(("href", "src")))
    assert not re.search(r"url\((?!#)|@import", (tmp_path / "page.html").read_text(encoding="utf-8"))
    assert {name, "root.default"} <= set(page.chart_texts)
    assert {name, "<em>.yaml", "_$b$.yaml", "yk simulate: <b>.csv"} <= set(page.texts)


@pytest.mark.parametrize(("job", "charts"), [("0,5,9", 0), ("0,0,1", 4)], ids=["nothing starts", "no time passes"])
def test_a_page_with_little_to_show(command, write, tmp_path, job, charts):
    nodes, jobs = write("nodes.csv", "name,cpu\nn,1\n"), write("jobs.csv", f"submit,duration,cpu\n{job}\n")
    assert command("--nodes", nodes, "--jobs", jobs, "--report", tmp_path / "page.html").exit_code == 0
    assert Page(tmp_path / "page.html").tags.count("svg") == charts


def test_a_missing_extra_is_named_before_any_input_is_read(command, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    outcome = command("--jobs", "absent.swf", "--report", tmp_path / "page.html")
    assert outcome.exit_code == 1
    assert outcome.stderr == "error: --report needs matplotlib: pip install '.[report]' in yk's source\n"
