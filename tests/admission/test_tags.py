import pytest
from admission.live_queues import LiveQueues

from yk.admission import TagQuota

TAGS = {
    "namespace.resourceguaranteed": '{"Resources": {"vcore": {"Value": 500}}}',
    "Namespace.ResourceQuota": '{"resources": {"vcore": {"value": 2000}, "gpu": {}}}',
    "namespace.resourcemaxapps": "3",
}


@pytest.fixture
def live():
    return LiveQueues(rules="{name: provided, create: true}")


def test_tags_set_the_quota_of_a_new_or_existing_dynamic_queue(live):
    quota = TagQuota({"vcore": 500}, {"vcore": 2000, "gpu": 0}, 3)
    assert live.submit("x", tags=TAGS).quota == quota
    assert live.submit("x", tags=TAGS).quota == quota
    assert live.submit("x", tags={"team": "red"}).quota is None


def test_tags_leave_a_configured_queue_alone(live):
    assert live.submit("a", tags=TAGS).quota is None


@pytest.mark.parametrize(
    "text",
    [
        *("", "{", "null", "[]", "{}", '{"resources": []}', '{"resources": {"vcore": 5}}'),
        '{"resources": {"": {"value": 1}}}',
        '{"resources": {"\\ud800": {"value": 1}}}',
        '{"resources": {"vcore": {"value": 0}}}',
        pytest.param("[" * 100_000, id="deep"),
        *(
            f'{{"resources": {{"gpu": {{"value": 1}}, "vcore": {{"value": {value}}}}}}}'
            for value in ("-1", "1.5", '"1"', "true", "NaN", 2**63)
        ),
    ],
)
def test_an_invalid_amount_voids_only_its_own_tag(live, text):
    quota = live.submit("x", tags=TAGS | {"Namespace.ResourceQuota": text}).quota
    assert quota == TagQuota({"vcore": 500}, {}, 3)


@pytest.mark.parametrize("text", ["0", "-1", "+1", " 1", "1_0", "1.0", "\N{ARABIC-INDIC DIGIT ONE}", str(2**63)])
def test_an_invalid_count_is_ignored(live, text):
    assert live.submit("x", tags={"namespace.resourcemaxapps": text}).quota is None
