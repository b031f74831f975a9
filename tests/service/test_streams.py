"""Streams that drop, stall or overstep a limit."""

import grpc
import pytest
from grpc import StatusCode
from service.rpc_client import CONFIG, RM, Stream, allocation_request, app, ask, connect, node, release

import yk
from yk.service import Service
from yk.service.rpc import GrpcServer, Limits
from yk.service.rpc import si_pb2 as si
from yk.service.rpc.limits import CallRefusedError
from yk.service.rpc.session import ALLOCATIONS, NODES


@pytest.fixture
def service():
    service = Service(yk.Config.parse(CONFIG), clock=yk.ManualClock(), strict=True)
    yield service
    service.close()


def prepare(client):
    client.register()
    client.nodes(node("n1", vcore=10**9))
    client.apps(app("a"))


def allocate(client, service, *keys):
    for key in keys:
        client.asks(ask("a", key))
        service.step()


def keys_of(stream, messages):
    return [each.allocationKey for _ in range(messages) for each in stream.read().new]


def test_a_stream_that_says_what_it_received_gets_exactly_the_rest(service):
    with connect(service) as client:
        prepare(client)
        allocate(client, service, "read", "in flight")
        assert keys_of(client.streams[ALLOCATIONS], 1) == ["read"]
        client.streams[ALLOCATIONS].drop()
        service.add_ask("a", "while away", {"vcore": 1})
        service.step()
        client.streams[ALLOCATIONS] = stream = client.open(ALLOCATIONS, received=1)
        assert stream.sent == 2
        assert keys_of(stream, 2) == ["in flight", "while away"]


def test_a_stream_that_does_not_say_gets_repeats_but_no_allocation_that_has_ended(service):
    with connect(service) as client:
        prepare(client)
        allocate(client, service, "ended", "running")
        client.asks(releases=[release("a", "ended")])
        service.step()
        client.answers(ALLOCATIONS)
        client.streams[ALLOCATIONS].drop()
        client.streams[ALLOCATIONS] = stream = client.open(ALLOCATIONS)
        assert keys_of(stream, 1) == ["running"]
        assert stream.read().released[0].allocationKey == "ended"


def test_a_count_of_answers_that_were_never_sent_is_refused_and_loses_none(service):
    with connect(service) as client:
        prepare(client)
        outbox = client.server.session.outboxes[ALLOCATIONS]
        client.asks(ask("a", "k"))
        outbox.end(outbox._reader, CallRefusedError(StatusCode.CANCELLED, "dropped"))
        service.step()
        assert client.open(ALLOCATIONS, 1).ending()[0] == StatusCode.OUT_OF_RANGE
        client.streams[ALLOCATIONS].drop()
        client.streams[ALLOCATIONS] = stream = client.open(ALLOCATIONS, 0)
        assert keys_of(stream, 1) == ["k"]


@pytest.mark.parametrize(
    ("received", "code"),
    [(0, StatusCode.OUT_OF_RANGE), (9, StatusCode.OUT_OF_RANGE), ("x", StatusCode.INVALID_ARGUMENT)],
)
def test_a_place_that_cannot_be_resumed_is_refused_and_the_open_stream_stays(service, received, code):
    with connect(service, Limits(resend_bytes=100)) as client:
        prepare(client)
        allocate(client, service, "a", "b", "c")
        client.answers(ALLOCATIONS)
        assert client.open(ALLOCATIONS, received).ending()[0] == code
        allocate(client, service, "d")
        assert keys_of(client.streams[ALLOCATIONS], 1) == ["d"]


def test_a_newer_stream_takes_over(service):
    with connect(service) as client:
        prepare(client)
        old, client.streams[ALLOCATIONS] = client.streams[ALLOCATIONS], client.open(ALLOCATIONS, received=0)
        assert old.ending() == (StatusCode.ABORTED, "a newer UpdateAllocation stream has taken over")
        allocate(client, service, "k")
        assert keys_of(client.streams[ALLOCATIONS], 1) == ["k"]


def test_answers_go_on_after_the_client_has_stopped_sending(service):
    with service, connect(service) as client:
        prepare(client)
        call = client.stub.UpdateAllocation(iter([allocation_request([ask("a", "k")])]), timeout=60)
        assert next(call).new[0].allocationKey == "k"
        call.cancel()


def test_unread_answers_stop_scheduling_and_input_and_none_is_lost(service):
    with connect(service, Limits(unsent_bytes=1, stall_s=0.01)) as client:
        prepare(client)
        client.answers(NODES)
        outbox = client.server.session.outboxes[ALLOCATIONS]
        client.streams[ALLOCATIONS].send(si.AllocationRequest(rmID="wrong"))
        client.streams[ALLOCATIONS].ending()
        service.add_ask("a", "first", {"vcore": 1})
        service.step()
        assert outbox.full

        client.streams[NODES].send(si.NodeRequest(rmID=RM, nodes=[node("n2", vcore=1)]))
        code, details = client.streams[NODES].ending()
        assert (code, "wait on UpdateAllocation" in details) == (StatusCode.RESOURCE_EXHAUSTED, True)
        assert len(service.scheduler.snapshot().nodes) == 1

        service.add_ask("a", "second", {"vcore": 1})
        service.start()
        client.streams[ALLOCATIONS] = client.open(ALLOCATIONS, received=0)
        assert keys_of(client.streams[ALLOCATIONS], 2) == ["first", "second"]


@pytest.mark.parametrize(
    ("message", "code"), [(b"\xff\xff\xff", StatusCode.INVALID_ARGUMENT), (bytes(2000), StatusCode.RESOURCE_EXHAUSTED)]
)
def test_a_malformed_or_oversized_request_ends_only_its_stream(service, message, code):
    with connect(service, Limits(message_bytes=1000)) as client:
        prepare(client)
        raw = Stream(client.channel.stream_stream("/si.v1.Scheduler/UpdateNode"))
        raw.send(message)
        assert raw.ending()[0] == code
        allocate(client, service, "k")
        assert keys_of(client.streams[ALLOCATIONS], 1) == ["k"]


def test_calls_past_the_limit_are_refused(service):
    with connect(service, Limits(calls=5)) as client:
        prepare(client)
        watch = client.channel.unary_stream("/grpc.health.v1.Health/Watch")
        watchers, refusals = [watch(b"", timeout=60) for _ in range(8)], []
        for watcher in watchers:
            try:
                next(watcher)
            except grpc.RpcError as error:
                refusals.append(error.code())
        for watcher in watchers:
            watcher.cancel()
        assert set(refusals) == {StatusCode.RESOURCE_EXHAUSTED}


def test_closing_delivers_the_last_decisions(service):
    with connect(service) as client:
        prepare(client)
        client.asks(ask("a", "recovered", nodeID="n1"))
        service.close()
        assert keys_of(client.streams[ALLOCATIONS], 1) == ["recovered"]
        assert client.streams[ALLOCATIONS].ending() == (StatusCode.UNAVAILABLE, "the scheduler is shutting down")


def test_a_port_in_use_is_refused(service):
    with GrpcServer(service) as first, pytest.raises(OSError, match="cannot listen for gRPC"):
        GrpcServer(service, port=first.port)
