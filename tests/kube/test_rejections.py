"""How long a rejected pod waits to be failed."""

from yk.kube.scheduling.rejections import Rejections


def test_the_wait_doubles_up_to_a_minute_and_is_forgotten_after_two():
    rejections = Rejections()
    times = (0, 1, 2, 4, 64, 124, 245)
    assert [rejections.delay_s("web", now) for now in times] == [0, 1, 2, 4, 60, 60, 0]


def test_only_the_pods_of_the_same_controller_wait():
    rejections = Rejections()
    for now, controller in enumerate(["web", "api", "", ""]):
        assert rejections.delay_s(controller, now) == 0
    assert rejections.delay_s("web", 9) == 9
