import json
from pathlib import Path

import pytest
import yaml
from support import config_text, partition

import yk
from yk.config.bounds import MAX_SIZE
from yk.service import Registration
from yk.service.rest import validation

WITHOUT_ROOT = """
partitions:
  - name: default
    preemption: {enabled: false}
    nodesortpolicy: {type: fair, resourceweights: {vcore: 2.0, Memory: 0.5}}
    limits: [{limit: all, users: ['*'], maxapplications: 0x10}]
    queues: [{name: "010", submitacl: '*'}, {name: b}]
"""
SAMPLE = json.loads((Path(__file__).parent / "samples/scenario.jsonl").read_text().splitlines()[0])["yaml"]


def as_json(cluster):
    return cluster.client.get("/ws/v1/config", headers={"Accept": "application/json"}).json()


def test_the_configuration_is_shown_as_written_with_the_root_put_in(cluster):
    cluster.service.reset(yk.Config.parse(WITHOUT_ROOT), Registration("rm", extra_config={"log.level": "0"}))
    shown = as_json(cluster)
    [default] = shown["Partitions"]
    [root] = default["Queues"]
    assert (root["Name"], root["Parent"], [each["Name"] for each in root["Queues"]]) == ("root", True, ["010", "b"])
    assert root["Limits"] == default["Limits"] == [{"Limit": "all", "Users": ["*"], "MaxApplications": 16}]
    assert default["Preemption"] == {"Enabled": False}
    assert default["NodeSortPolicy"] == {"Type": "fair", "ResourceWeights": {"vcore": 2, "Memory": 0.5}}
    assert shown["Extra"] == {"log.level": "0"}


@pytest.mark.parametrize("text", [WITHOUT_ROOT, SAMPLE], ids=["without a root", "sample"])
def test_the_default_form_is_yaml_that_means_the_same(cluster, text):
    cluster.service.reload(yk.Config.parse(text))
    response = cluster.client.get("/ws/v1/config")
    assert response.headers["Content-Type"] == "application/x-yaml; charset=UTF-8"
    shown = yaml.safe_load(response.text)
    assert (shown.pop("deadlockdetectionenabled"), shown.pop("deadlocktimeoutseconds")) == (False, 60)
    assert yk.Config.parse(yaml.safe_dump(shown)).partitions == yk.Config.parse(text).partitions


def test_the_checksum_leaves_out_a_checksum(cluster):
    checksums = []
    for last_line in ("\n", f"checksum: {'A' * 64}\n", "# another\n"):
        cluster.service.reload(yk.Config.parse(WITHOUT_ROOT + last_line))
        checksums.append(as_json(cluster)["Checksum"])
    assert checksums[0] == checksums[1] != checksums[2]


def test_rules_show_their_patterns_as_written(make_cluster):
    rule = {"name": "Tag", "value": "Team", "filter": {"type": "deny", "users": [r"^\d[[:alpha:]]+$"]}}
    assert make_cluster(partition(placementrules=[rule])).get("placementrules")[0] == {
        "name": "tag",
        "parameters": {"tagName": "team", "create": "false"},
        "filter": {"type": "deny", "userExp": r"^\d[[:alpha:]]+$"},
    }


def test_without_rules_the_implied_one_is_shown(cluster):
    assert [rule["name"] for rule in cluster.get("placementrules")] == ["provided", "recovery"]


def validate(cluster, content):
    return cluster.client.post("/ws/v1/validate-conf", content=content)


def test_validation_applies_nothing(cluster):
    response = validate(cluster, WITHOUT_ROOT)
    assert response.json() == {"allowed": True}
    assert response.headers["Access-Control-Allow-Methods"] == "OPTIONS, POST"
    assert cluster.service.scheduler.config.text == config_text()


@pytest.mark.parametrize(("content", "reason"), [("partitions: [{name: a}]", "no 'queues'"), (b"\xff", "UTF-8")])
def test_a_bad_configuration_is_an_answer_and_not_an_error(cluster, content, reason):
    response = validate(cluster, content)
    assert (response.status_code, response.json()["allowed"]) == (200, False)
    assert reason in response.json()["reason"]


def test_a_long_body_is_refused_whether_declared_or_not(cluster):
    for content in (b" " * (MAX_SIZE + 1), iter([b" " * MAX_SIZE, b" "])):
        response = validate(cluster, content)
        assert (response.status_code, "4 MiB" in response.json()["message"]) == (413, True)


def test_checks_past_the_limit_are_refused_and_each_frees_its_place(cluster, monkeypatch):
    monkeypatch.setattr(validation, "MAX_CHECKS", 1)
    assert [validate(cluster, body).status_code for body in (b" " * (MAX_SIZE + 1), "", "")] == [413, 200, 200]
    monkeypatch.setattr(validation, "MAX_CHECKS", 0)
    assert validate(cluster, "").status_code == 503
