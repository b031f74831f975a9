"""A bounded load on loopback, with a slow reader, dropped streams, malformed requests and readers of the state."""

import gc
import random
import sys
import threading
from collections import Counter

import pytest
from grpc import StatusCode
from service import journals
from service.rpc_client import CONFIG, Stream, allocation_request, app, ask, connect, node, release

import yk
from yk.service import Journal, Service
from yk.service.rpc import Limits
from yk.service.rpc import si_pb2 as si
from yk.service.rpc.session import ALLOCATIONS, APPLICATIONS, NODES

ROUNDS, WARM_ROUNDS, ASKS = 30, 10, 600
# A small window, so that a client which stops reading is felt at once.
NARROW = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1024)]
LIMITS = Limits(unsent_bytes=4000, resend_bytes=200_000, stall_s=60)


class Racing:
    """Ten milliseconds on at each reading, so that timers fire all through the load."""

    def __init__(self):
        self._lock, self._now_ns = threading.Lock(), 0

    def now_ns(self):
        with self._lock:
            self._now_ns += 10_000_019
            return self._now_ns


class Digest:
    """A listener that keeps one number for all the decisions, and so takes no memory."""

    full = False

    def __init__(self):
        self.count = self.digest = 0

    def add(self, entries):
        for _, _, record in entries:
            self.count += 1
            self.digest = hash((self.digest, repr(record)))

    def publish(self, update):
        self.add(journals.flatten(update.partition, update.time_ns, update))

    def close(self):
        self.closed = True


class Manager:
    """Runs each task as soon as it is placed, and drops its stream at random."""

    def __init__(self, client):
        self.client, self.random = client, random.Random(6)
        self.unapplied, self.first_unapplied = [], 0
        self.drops = self.stalls = 0

    def send(self, request):
        self.unapplied.append(request)
        self.client.streams[ALLOCATIONS].send(request)

    def reconnect(self):
        old = self.client.streams[ALLOCATIONS]
        old.drop()
        self.drops += 1
        if self.drops % 2:
            raw = Stream(self.client.channel.stream_stream("/si.v1.Scheduler/UpdateAllocation"), old.received)
            raw.send(b"\xff" + self.random.randbytes(3) + b"\xff" * 12)
            raw.drop()
        self.client.streams[ALLOCATIONS] = new = self.client.open(ALLOCATIONS, old.received)
        del self.unapplied[: new.sent - self.first_unapplied]
        self.first_unapplied = new.sent
        for request in self.unapplied:
            new.send(request)

    def run_job(self, name):
        self.client.apps(app(name, self.random.choice(["root.batch", "root.web"])), app("", "root.nowhere"))
        keys = [f"{name}-{number}" for number in range(ASKS)]
        for start in range(0, ASKS, 200):
            asks = [ask(name, key, self.random.choice([500, 1000])) for key in keys[start : start + 200]]
            self.send(allocation_request([*asks, ask(name, f"bad-{start}", -1)], [release("nobody", "k", si.TIMEOUT)]))
        placed, released, rejected = Counter(), Counter(), Counter()
        while released.total() < ASKS or rejected.total() < 3:
            self.stalls += self.client.server.session.full
            if self.random.random() < 0.15:
                self.reconnect()
            answer = self.client.streams[ALLOCATIONS].read()
            placed.update(each.allocationKey for each in answer.new)
            released.update(each.allocationKey for each in answer.released)
            rejected.update(each.allocationKey for each in answer.rejectedAllocations)
            if answer.new:
                self.send(allocation_request(releases=[release(name, each.allocationKey) for each in answer.new]))
        assert placed == released == Counter(keys)
        assert set(rejected.values()) == {1}
        self.reconnect()
        self.client.apps(remove=[name])
        self.client.answers(APPLICATIONS)


def blocks_in_use():
    gc.collect()
    return sys.getallocatedblocks()


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    path, digest, stop = tmp_path_factory.mktemp("load") / "journal", Digest(), threading.Event()
    journal = Journal(path, max_bytes=500_000, keep=100)
    with (
        Service(yk.Config.parse(CONFIG), clock=Racing(), journal=journal, strict=True, event_capacity=1000) as service,
        connect(service, LIMITS, NARROW) as client,
    ):

        def read_state():
            while not stop.wait(0.005):
                service.scheduler.queues()

        service.add_listener(digest)
        client.register()
        client.nodes(*[node(f"n{number}", vcore=8000) for number in range(20)])
        client.answers(NODES)
        reader, manager, measures = threading.Thread(target=read_state), Manager(client), []
        reader.start()
        try:
            for number in range(ROUNDS):
                manager.run_job(f"job-{number}")
                garbled = Stream(
                    client.channel.stream_stream("/si.v1.Scheduler/UpdateNode"), client.streams[NODES].received
                )
                garbled.send(b"\xff\xff")
                assert garbled.ending()[0] == StatusCode.INVALID_ARGUMENT
                if number + 1 in (WARM_ROUNDS, ROUNDS):
                    measures.append(
                        (blocks_in_use(), len(service.scheduler.views().ask_sizes), threading.active_count())
                    )
        finally:
            stop.set()
            reader.join()
    return service, manager, digest, measures, path


def test_the_accounts_are_clean_after_drops_and_stalls(outcome):
    service, manager, *_ = outcome
    service.scheduler.audit()
    assert (service.failure, service.scheduler.snapshot().asks) == (None, [])
    assert service.stats().allocations == ROUNDS * ASKS
    assert manager.drops > ROUNDS
    assert manager.stalls


def test_memory_stays_flat(outcome):
    (warm_blocks, _, warm_threads), (blocks, rows, threads) = outcome[3]
    # One object kept for each ask would be several times this.
    assert blocks - warm_blocks < 2000
    assert rows < 4 * ASKS
    assert threads - warm_threads < 10


def test_the_journal_replays_to_the_same_decisions(outcome):
    _, _, live, _, path = outcome
    replayed, files = Digest(), journals.oldest_first(path)
    for file in files:
        replayed.add(journals.replay(file).decided)
    assert (replayed.count, replayed.digest) == (live.count, live.digest)
    assert len(files) > 2
