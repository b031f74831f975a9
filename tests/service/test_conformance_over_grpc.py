"""Every recorded scenario with its requests and answers on a real connection, and then through its journal."""

import json
from itertools import groupby

import pytest
from conformance.check import FIELDS, difference, same
from conformance.test_scenarios import LOCKED_OUT_USERS, MATCHING, SCENARIOS, replay
from service import journals
from service.rpc_client import app, ask, connect, node, release, size

import yk
from yk.service import Journal, Service
from yk.service.rpc import si_pb2 as si
from yk.service.rpc.session import ALLOCATIONS, APPLICATIONS, NODES

NODE_ACTIONS = {
    "add_node": si.NodeInfo.CREATE,
    "resize_node": si.NodeInfo.UPDATE,
    "drain_node": si.NodeInfo.DRAIN_NODE,
    "undrain_node": si.NodeInfo.DRAIN_TO_SCHEDULABLE,
    "remove_node": si.NodeInfo.DECOMISSION,
}


def node_of(line):
    action = si.NodeInfo.CREATE_DRAIN if line.get("drained") else NODE_ACTIONS[line["op"]]
    return node(line["node"], action, **line.get("resources", {}))


def app_of(line):
    return app(
        line["app"],
        line.get("queue"),
        line.get("user"),
        line.get("groups"),
        tags=line.get("tags"),
        placeholderAsk=size(**line.get("placeholder_ask") or {}),
        gangSchedulingStyle=line.get("gang_style"),
        executionTimeoutMilliSeconds=line.get("timeout_ms"),
    )


def ask_of(line):
    tags = {"foreign": "default"} if line["op"] == "foreign" else {}
    if line.get("required_node"):
        tags["yunikorn.apache.org/requiredNode"] = line["required_node"]
    policy = {"allowPreemptSelf": line.get("preemptible", True), "allowPreemptOther": line.get("may_preempt")}
    return ask(
        line.get("app"),
        line["key"],
        resourcePerAlloc=size(**line["resources"]),
        allocationTags=tags,
        priority=line.get("priority"),
        nodeID=line.get("node"),
        taskGroupName=line.get("task_group"),
        placeholder=line.get("placeholder"),
        originator=line.get("originator"),
        preemptionPolicy=policy,
    )


class Driver:
    """Holds the clock and steps the service. Only `placed`, `reserved` and `usage` are read from its state."""

    def __init__(self, service, client, clock):
        self.service, self.client, self.clock = service, client, clock
        self.answers, self.awaited = [], []
        self.answer = self.blank()

    def blank(self):
        return {field: [] if field == "rejected" else {} for field in FIELDS}

    def apply(self, time_ms, op, run):
        self.clock.advance_to(time_ms * 10**6)
        if op in NODE_ACTIONS:
            self.client.nodes(*map(node_of, run))
        elif op in ("ask", "foreign"):
            self.client.asks(*map(ask_of, run))
        elif op == "release":
            self.client.asks(releases=[release(line.get("app"), line.get("key")) for line in run])
        elif op == "add_app":
            self.client.apps(*map(app_of, run))
            self.read()
        else:
            for line in run:
                getattr(self, op)(line)

    def config(self, line):
        if not self.client.streams:
            return self.client.register(line["yaml"])
        try:  # the interface has no call for a reload
            self.service.reload(yk.Config.parse(line["yaml"]))
        except yk.ConfigError:
            self.answer["rejected"].append("config")

    def remove_app(self, line):
        self.client.apps(remove=[line["app"]])
        self.read()
        self.answer["apps"].pop(line["app"], None)

    def confirm(self, _):
        self.read()
        awaited, self.awaited = sorted(self.awaited, key=lambda each: each.allocationKey), []
        self.client.asks(releases=awaited)

    def schedule(self, _):
        self.service.step()
        self.read()
        scheduler = self.service.scheduler
        scheduler.audit()
        self.answer["reserved"] = {each.key: each.node for each in scheduler.reservations()}
        queues = scheduler.queues()
        allocated = queues.column("allocated")
        for queue, amounts in zip(queues, allocated.values.tolist(), strict=True):
            if queue.is_leaf and any(amounts):
                self.answer["usage"][queue.path] = {n: a for n, a in zip(allocated.names, amounts, strict=True) if a}
        self.answers.append(self.answer)
        self.answer = self.blank()

    def read(self):
        self.service.collect()
        answer = self.answer
        answer["rejected"] += [f"node:{each.nodeID}" for each in self.client.answers(NODES, "rejected")]
        for message in self.client.answers(APPLICATIONS):
            answer["rejected"] += [f"app:{each.applicationID}" for each in message.rejected]
            answer["apps"] |= {each.applicationID: each.state for each in message.updated}
            for each in message.accepted:
                answer["placed"][each.applicationID] = self.service.scheduler.application(each.applicationID).queue
        for message in self.client.answers(ALLOCATIONS):
            answer["rejected"] += [f"ask:{each.allocationKey}" for each in message.rejectedAllocations]
            answer["allocated"] |= {each.allocationKey: each.nodeID for each in message.new}
            for each in message.released:
                answer["released"][each.allocationKey] = si.TerminationType.Name(each.terminationType)
                if each.terminationType != si.STOPPED_BY_RM:
                    self.awaited.append(each)


@pytest.mark.parametrize("name", [*MATCHING, *LOCKED_OUT_USERS])
def test_scenario(name, tmp_path):
    lines = [json.loads(line) for line in (SCENARIOS / f"{name}.jsonl").read_text().splitlines()]
    clock, path = yk.ManualClock(), tmp_path / "journal"
    service = Service(clock=clock, strict=True, event_capacity=0, journal=Journal(path, max_bytes=4000, keep=100))
    feed = service.decisions()
    with connect(service) as client:
        driver = Driver(service, client, clock)
        for (time_ms, op), run in groupby(lines, lambda line: (line["t"], line["op"])):
            driver.apply(time_ms, op, list(run))
        held = sum(ask.app is not None for ask in service.scheduler.snapshot().asks)
        assert sum(live.count for live in client.server.session._requests.live.values()) == held
    service.close()

    if name in LOCKED_OUT_USERS:
        for expected, got in zip(replay(name)[1], driver.answers, strict=True):
            assert all(same(field, expected.get(field, ()), got[field]) for field in FIELDS)
    else:
        assert difference(lines, driver.answers) is None
    replayed = [entry for file in journals.oldest_first(path) for entry in journals.replay(file).decided]
    assert journals.untimed(replayed) == journals.untimed(journals.decided(feed))
