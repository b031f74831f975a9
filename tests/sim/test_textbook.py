"""yk against the textbook algorithms, simulated here with nothing of yk's."""

import csv
import random
from typing import NamedTuple

import pytest

POLICIES = ["strict", "easy", "shortest"]


class Job(NamedTuple):
    number: int
    submit: int
    run: int
    size: int
    requested: int


def textbook_waits(jobs, processors, policy):
    """First come first served; EASY; and EASY that backfills the shortest job first."""
    arriving, line, running, waits = sorted(jobs, key=lambda job: -job.number), [], {}, {}

    def start(job):
        nonlocal free
        line.remove(job)
        running[job], waits[job.number] = now, now - job.submit
        free -= job.size

    while arriving or running:
        ends = {job: began + min(job.run, job.requested) for job, began in running.items()}
        now = min([*ends.values(), *(job.submit for job in arriving[-1:])])
        running = {job: began for job, began in running.items() if ends[job] > now}
        while arriving and arriving[-1].submit == now:
            line.append(arriving.pop())
        free = processors - sum(job.size for job in running)
        while line and line[0].size <= free:
            start(line[0])
        if not line or policy == "strict":
            continue
        due = [(began + job.requested, job.size) for job, began in running.items()]
        spare_at = {time: free + sum(size for end, size in due if end <= time) - line[0].size for time, _ in due}
        shadow, spare = min((time, spare) for time, spare in spare_at.items() if spare >= 0)
        for job in sorted(line[1:], key=lambda job: job.requested if policy == "shortest" else 0):
            in_time = now + job.requested <= shadow
            if job.size <= free and (in_time or job.size <= spare):
                spare -= 0 if in_time else job.size
                start(job)
    return [waits[job.number] for job in jobs]


def generated_log(seed):
    """Odd seeds use round numbers, so that arrivals, ends and estimates often coincide."""
    chance, grain, submit, jobs = random.Random(seed), 10 if seed % 2 else 1, 0, []
    for number in range(250):
        submit += chance.randrange(0, 130, grain)
        size = chance.choice([1, 1, 2, 3, 4, 8, 11, 16])
        jobs.append(Job(number, submit, chance.randrange(0, 400, grain), size, chance.randrange(10, 900, grain)))
    return jobs


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("as_gangs", [False, True], ids=["one node", "a node a processor"])
def test_every_job_waits_as_long_as_in_the_textbook(command, write, tmp_path, seed, as_gangs):
    jobs = generated_log(seed)
    lines = (f"{j.number} {j.submit} -1 {j.run} -1 -1 -1 {j.size} {j.requested}{' -1' * 9}\n" for j in jobs)
    machine = ["--nodes", write("nodes.csv", "name,count,cpu\nn,16,1\n")] if as_gangs else ["--processors", 16]
    policies = [f"--backfill={policy}" for policy in POLICIES]
    command("--jobs", write("log.swf", "".join(lines)), *machine, *policies, "--out", tmp_path / "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    expected = {policy: textbook_waits(jobs, 16, policy) for policy in POLICIES}
    assert len(set(map(tuple, expected.values()))) == len(POLICIES)
    assert {policy: [int(row["wait_s"]) for row in rows if row["run"] == policy] for policy in POLICIES} == expected


@pytest.mark.parametrize(
    ("policy", "wait_s", "slowdown"), [("strict", 353_770, 6822), ("easy", 6834, 92.8), ("shortest", 5904, 69.5)]
)
def test_kth_gives_the_figures_of_an_independent_simulation(summary_of, traces, policy, wait_s, slowdown):
    summary = summary_of("--jobs", traces / "swf" / "KTH-SP2.swf", "--backfill", policy)
    assert (summary["started"], summary["skipped"]) == (28_489, 0)
    assert (summary["mean_wait_s"], summary["mean_bounded_slowdown"]) == pytest.approx((wait_s, slowdown), rel=0.001)
