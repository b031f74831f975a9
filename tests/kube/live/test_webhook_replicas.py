"""Two webhooks that share their certificates, and none at all. They run in the test, on a short schedule."""

import asyncio
from base64 import b64decode
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta

import pytest
from cryptography import x509
from kube.live.harness import NAMESPACE, Refused, free_port, pod
from kube.live.harness.admission import CONFIGURATIONS, USER_INFO, User, user_info, wait_until_called, webhook_in_use
from kube.live.harness.waiting import running, until
from structlog.testing import capture_logs

import yk
from yk.kube.api.client import Client
from yk.kube.settings_watch import SettingsWatch
from yk.kube.webhook import Webhook
from yk.kube.webhook.authorities import Schedule
from yk.kube.webhook.registration import SECRET

MUTATIONS, VALIDATIONS = CONFIGURATIONS.items()
QUICK = Schedule(check_every_s=0.1)


@pytest.fixture(autouse=True)
def _no_secret_yet(api, configure):
    configure({})
    api.delete("Secret", SECRET, NAMESPACE)
    with webhook_in_use(api):
        yield
    api.delete("Secret", SECRET, NAMESPACE)


@asynccontextmanager
async def replicas(control_plane, ports, url, schedule=QUICK):
    """They start at the same moment, and neither leads."""
    async with AsyncExitStack() as stack:
        client = await stack.enter_async_context(Client.connect(control_plane.kubeconfig))
        client.guard = lambda: False
        settings = SettingsWatch(client, NAMESPACE, lambda _: None)
        options = {"namespace": NAMESPACE, "scheduler_name": "yunikorn", "host": "127.0.0.1", "schedule": schedule}
        webhooks = [Webhook(client, settings, port=port, url=url, **options) for port in ports]
        for part in (settings, *webhooks):
            await stack.enter_async_context(running(part.run()))
        await until(lambda: all(webhook.ready.is_set() for webhook in webhooks))
        yield


@asynccontextmanager
async def balancer(ports):
    """Stands where the Service would. Yields its URL, and a call that moves all traffic to the next replica."""
    ports, open_writers = list(ports), set()

    async def copy(reader, writer):
        open_writers.add(writer)
        try:
            while data := await reader.read(65536):
                writer.write(data)
        except OSError:
            pass
        writer.close()

    async def serve(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", ports[0])
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    async def switch():
        ports.append(ports.pop(0))
        while open_writers:
            open_writers.pop().close()
        await asyncio.sleep(0.1)  # for the API server to see its idle connection end

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}", switch
        await switch()


def bundles(api):
    hooks = [hook for kind, name in CONFIGURATIONS.items() for hook in api.get(kind, name).get("webhooks", ())]
    return {b64decode(hook["clientConfig"]["caBundle"]) for hook in hooks}


def stored_authorities(api):
    data = api.get("Secret", SECRET, NAMESPACE)["data"]
    return [b64decode(data[key]) for key in ("cacert1.pem", "cacert2.pem")]


def test_both_replicas_are_trusted_while_every_authority_is_replaced(control_plane, api):
    ann, ports = User(api, "ann"), [free_port(), free_port()]
    hurried = Schedule(timedelta(hours=1), timedelta(hours=2), settle=timedelta(seconds=3), check_every_s=0.2)

    async def main():
        async with balancer(ports) as (url, switch), replicas(control_plane, ports, url, hurried):
            await asyncio.to_thread(wait_until_called, api)
            first = set(stored_authorities(api))
            async with asyncio.timeout(90):
                rounds_left = 4
                while rounds_left:
                    await switch()
                    assert user_info(await asyncio.to_thread(ann.create, pod("p"), dry_run=True)) == ann.info
                    rounds_left -= first.isdisjoint(stored_authorities(api))

    asyncio.run(main())


def test_replicas_agree_write_no_more_and_mend_what_is_damaged(control_plane, api):
    def versions():
        objects = [api.get(*MUTATIONS), api.get(*VALIDATIONS), api.get("Secret", SECRET, NAMESPACE)]
        return [each["metadata"]["resourceVersion"] for each in objects]

    def is_in_step():
        secret = api.get("Secret", SECRET, NAMESPACE) or {}
        return "data" in secret and bundles(api) == {b"".join(stored_authorities(api))}

    async def main():
        async with replicas(control_plane, [free_port(), free_port()], None):
            assert is_in_step()
            (bundle,) = bundles(api)
            assert len(x509.load_pem_x509_certificates(bundle)) == 2
            service = api.get(*VALIDATIONS)["webhooks"][0]["clientConfig"]["service"]
            ports = api.get("Service", service["name"], service["namespace"])["spec"]["ports"]
            assert [port["port"] for port in ports] == [service["port"]]

            hooks = api.get(*MUTATIONS)["webhooks"]
            hooks[0]["namespaceSelector"] = {"matchLabels": {"exempt": "no"}}
            api.patch(*MUTATIONS, {"webhooks": hooks})
            before = versions()
            with capture_logs() as logs:
                await asyncio.sleep(0.7)
            assert (versions(), logs) == (before, [])

            api.delete("Secret", SECRET, NAMESPACE)
            api.patch(*VALIDATIONS, {"webhooks": None})
            await until(lambda: is_in_step() and "webhooks" in api.get(*VALIDATIONS))
            assert bundles(api) != {bundle}
            assert api.get(*MUTATIONS)["webhooks"][0]["namespaceSelector"] == hooks[0]["namespaceSelector"]

    asyncio.run(main())


def register_and_stop(control_plane, then=lambda: None):
    async def main():
        port = free_port()
        async with replicas(control_plane, [port], f"https://127.0.0.1:{port}"):
            await asyncio.to_thread(then)

    asyncio.run(main())


def test_with_no_replica_nobody_can_take_a_name_and_the_cluster_can_still_recover(control_plane, api):
    ann, bob = User(api, "ann"), User(api, "bob")
    plain = pod("plain", scheduler="default-scheduler")
    forged = pod("forged", scheduler="default-scheduler", annotations={USER_INFO: ann.info})

    def deployment(name, template):
        metadata = {"labels": {"of": name}, "annotations": template["metadata"]["annotations"]}
        spec = {"selector": {"matchLabels": {"of": name}}, "template": {"metadata": metadata, "spec": template["spec"]}}
        return {"kind": "Deployment", "metadata": {"name": name}, "spec": spec}

    def prepare():
        wait_until_called(api)
        ann.create(pod("anns"))
        ann.create(deployment("anns", plain))

    register_and_stop(control_plane, prepare)
    pod_path, deployment_path = api.path("Pod", "anns"), api.path("Deployment", "anns")
    signed_over = {"metadata": {"annotations": {USER_INFO: bob.info}}}
    binding = {"metadata": {"name": "anns"}, "target": {"name": "n1"}}
    for attempt in (
        lambda: bob.create(forged),
        lambda: bob.create(pod("nameless")),
        lambda: bob.create(deployment("forged", forged)),
        lambda: bob.create(deployment("nameless", pod("nameless"))),
        lambda: bob.send("PATCH", pod_path, signed_over),
        lambda: bob.send("PATCH", f"{pod_path}/status", signed_over),
        lambda: bob.send(
            "POST", f"{pod_path}/binding", {**binding, "metadata": {"name": "anns", **signed_over["metadata"]}}
        ),
        lambda: bob.send("PATCH", deployment_path, {"spec": {"template": {"spec": {"hostname": "edited"}}}}),
        lambda: bob.send("PATCH", deployment_path, {"spec": {"template": {"metadata": {"annotations": None}}}}),
    ):
        with pytest.raises(Refused, match="failed calling webhook"):
            attempt()

    assert bob.create(plain)["spec"]["schedulerName"] == "default-scheduler"
    bob.create(deployment("plain", plain))
    bob.send("PATCH", deployment_path, {"spec": {"replicas": 3}})
    bob.send("PATCH", f"{pod_path}/status", {"status": {"message": "fine"}})
    bob.send("POST", f"{pod_path}/binding", binding)
    for namespace in ("kube-system", NAMESPACE):
        bob.create(pod("vital"), namespace)
    for name in ("kube-system:daemon-set-controller", f"{NAMESPACE}:yk"):
        User(api, f"system:serviceaccount:{name}").create(forged, dry_run=True)
    bob.send("PATCH", api.path("ConfigMap", "yunikorn-configs", NAMESPACE), {"data": {"log.level": "debug"}})


def test_with_bypass_auth_nothing_fails_closed(control_plane, api, configure):
    configure({"admissionController.accessControl.bypassAuth": "true"})
    register_and_stop(control_plane)
    assert {hook["failurePolicy"] for hook in api.get(*MUTATIONS)["webhooks"]} == {"Ignore"}


def test_bad_settings_stop_a_start_but_not_a_running_replica(control_plane, configure):
    async def main():
        seen = []
        async with Client.connect(control_plane.kubeconfig) as client:
            watch = SettingsWatch(client, NAMESPACE, seen.append)
            async with running(watch.run()):
                await until(watch.loaded.is_set)
                with capture_logs() as logs:
                    configure({"log.level": "loud"})
                    await until(lambda: any("yunikorn-configs/log.level" in str(record) for record in logs))
                with pytest.raises(yk.ConfigError, match=r"log\.level"):
                    await SettingsWatch(client, NAMESPACE, seen.append).run()
                configure({"log.level": "debug", "service.enableConfigHotRefresh": "false"})
                await until(lambda: seen)
                with capture_logs() as logs:
                    configure({"log.level": "error"})
                    await until(lambda: any("until a restart" in record["event"] for record in logs))
                assert [settings.log_level for settings in (*seen, watch.current)] == ["debug", "debug"]

    asyncio.run(main())
