"""Electors against the real API server, with short times."""

import asyncio
import time
from contextlib import AsyncExitStack, asynccontextmanager

import pytest
from kube.live.harness import NAMESPACE
from kube.live.harness.relay import Relay
from kube.live.harness.waiting import running, until

from yk.kube.api.client import Client
from yk.kube.api.lease import Elector, Timing

LEASE = "yk-yunikorn"
QUICK = Timing(duration_s=2, deadline_s=1.4, retry_s=0.1)
LASTING = Timing(duration_s=3600, deadline_s=3000, retry_s=0.1)


@pytest.fixture(autouse=True)
def _no_lease(api):
    api.delete("Lease", LEASE, NAMESPACE)


class Election:
    def __init__(self, control_plane, stack, timing):
        self.history = []
        self._control_plane, self._stack, self._timing = control_plane, stack, timing
        self._electors = []

    async def join(self, name, before_running=None):
        relay = await self._stack.enter_async_context(Relay(self._control_plane))
        client = await self._stack.enter_async_context(Client.connect(relay.kubeconfig))
        elector = Elector(client, NAMESPACE, LEASE, name, self._timing)
        self._electors.append(elector)
        await elector.note_vacancy()
        if before_running:
            await before_running()

        def note(what):
            self.history.append(f"{name} {what}")
            assert [each for each in self._electors if each.is_leader] == ([elector] if what == "leads" else [])

        task = await self._stack.enter_async_context(running(elector.run(lambda: note("leads"), lambda: note("stops"))))
        await until(lambda: elector.holder)
        return elector, relay, task


@asynccontextmanager
async def election(control_plane, timing):
    async with AsyncExitStack() as stack:
        yield Election(control_plane, stack, timing)


def test_a_leader_that_is_cut_off_stops_before_another_starts(control_plane, api):
    async def scenario():
        async with election(control_plane, QUICK) as vote:
            first, network, _ = await vote.join("a")
            second, _, _ = await vote.join("b")
            network.stall()
            network.cut()
            await until(lambda: second.is_leader)
            network.mend()
            await until(lambda: first.holder == "b")
            assert vote.history == ["a leads", "a stops", "b leads"]
            assert api.get("Lease", LEASE, NAMESPACE)["spec"]["leaseTransitions"] == 1

    asyncio.run(scenario())


def test_a_leader_that_was_frozen_knows_it_by_the_clock_and_starts_afresh(control_plane):
    async def scenario():
        async with election(control_plane, QUICK) as vote:
            elector, _, _ = await vote.join("a")
            time.sleep(QUICK.deadline_s)
            assert not elector.is_leader
            await until(lambda: elector.is_leader)
            assert vote.history == ["a leads", "a stops", "a leads"]

    asyncio.run(scenario())


def test_a_leader_that_shuts_down_hands_over_at_once(control_plane):
    async def scenario():
        async with election(control_plane, LASTING) as vote:
            _, _, task = await vote.join("a")
            second, _, _ = await vote.join("b")
            task.cancel()
            await until(lambda: second.is_leader)
            assert vote.history == ["a leads", "a stops", "b leads"]

    asyncio.run(scenario())


def test_a_deleted_or_annotated_lease_stays_with_its_holder(control_plane, api):
    def renewed():
        return api.get("Lease", LEASE, NAMESPACE)["spec"]["renewTime"]

    async def scenario():
        async with election(control_plane, LASTING) as vote:
            _, network, _ = await vote.join("a")
            await vote.join("b")
            network.cut()
            api.delete("Lease", LEASE, NAMESPACE)
            await asyncio.sleep(5 * LASTING.retry_s)
            network.mend()
            await until(lambda: api.get("Lease", LEASE, NAMESPACE))
            edited = api.patch("Lease", LEASE, {"metadata": {"annotations": {"note": "kept"}}}, NAMESPACE)
            await until(lambda: renewed() != edited["spec"]["renewTime"])
            assert api.get("Lease", LEASE, NAMESPACE)["metadata"]["annotations"] == {"note": "kept"}
            assert vote.history == ["a leads"]

    asyncio.run(scenario())


def test_a_leader_stops_when_it_sees_another_holder(control_plane, api):
    async def scenario():
        async with election(control_plane, LASTING) as vote:
            elector, _, _ = await vote.join("a")
            api.patch("Lease", LEASE, {"spec": {"holderIdentity": "usurper"}}, NAMESPACE)
            await until(lambda: not elector.is_leader)
            assert vote.history == ["a leads", "a stops"]
        assert api.get("Lease", LEASE, NAMESPACE)["spec"]["holderIdentity"] == "usurper"

    asyncio.run(scenario())


@pytest.mark.parametrize("at_first", ["absent", "released", "held"])
@pytest.mark.parametrize("another_meanwhile", [False, True])
def test_a_term_ends_a_vacancy_only_if_nobody_has_led_since_it_was_noted(control_plane, at_first, another_meanwhile):
    async def resign(task):
        task.cancel()
        await asyncio.wait([task])

    async def scenario():
        async def lead(name):
            elector, _, task = await vote.join(name)
            await until(lambda: elector.is_leader)
            return task

        async def meanwhile():
            if at_first == "held":
                await resign(first)
            if another_meanwhile:
                await resign(await lead("b"))

        async with election(control_plane, LASTING) as vote:
            first = at_first != "absent" and await lead("a")
            if at_first == "released":
                await resign(first)
            last, _, _ = await vote.join("c", meanwhile)
            await until(lambda: last.is_leader)
            assert last.ends_vacancy == (at_first != "held" and not another_meanwhile)

    asyncio.run(scenario())
