"""Makes the API server's Priority and Fairness answer 429."""

import http.client
import ssl
from contextlib import ExitStack, closing, contextmanager

from kube.live.harness.control_plane import NAMESPACE
from kube.live.harness.processes import eventually


@contextmanager
def shedding_load(control_plane, api):
    """Meanwhile all that yk's account asks of `api`'s namespace is turned away. Yields a function that counts those."""
    name = api.namespace
    no_share = {"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}}
    rule = {
        "subjects": [{"kind": "ServiceAccount", "serviceAccount": {"namespace": NAMESPACE, "name": "yk"}}],
        "resourceRules": [{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": [name]}],
    }
    level = {"type": "Limited", "limited": no_share}
    schema = {"matchingPrecedence": 2, "priorityLevelConfiguration": {"name": name}, "rules": [rule]}
    headers = {"Authorization": f"Bearer {control_plane.token_for('yk')}", "Content-Type": "application/json"}
    tls = ssl.create_default_context(cafile=control_plane.ca_file)

    def metric(metric_name):
        lines = api.raw("GET", "/metrics").decode().splitlines()
        prefix = f'apiserver_flowcontrol_{metric_name}{{flow_schema="{name}"'
        return sum(int(line.split()[-1]) for line in lines if line.startswith(prefix))

    with ExitStack() as stack:
        for kind, spec in (("PriorityLevelConfiguration", level), ("FlowSchema", schema)):
            api.create({"kind": kind, "metadata": {"name": name}, "spec": spec})
            stack.callback(api.delete, kind, name)

        def take_the_seat():
            """Even a level without a share serves one request at a time. This one's body never comes."""
            connection = http.client.HTTPSConnection("127.0.0.1", control_plane.port, context=tls)
            stack.enter_context(closing(connection))
            connection.request("POST", api.path("Pod"), headers={**headers, "Content-Length": "1"})
            return metric("rejected_requests_total") and metric("current_executing_requests")

        eventually(take_the_seat)
        before = metric("rejected_requests_total")
        yield lambda: metric("rejected_requests_total") - before
