import grp
import os
import pwd
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from admission.live_queues import FORCED, LiveQueues

from yk.admission.groups import CACHED_USERS
from yk.config.model import SECOND_NS
from yk.errors import InvalidInputError


def test_groups_in_the_request_are_used_for_that_request_only():
    resolver = Mock(return_value=["resolved"])
    live = LiveQueues(injected=resolver)
    assert live.admission.identify("sue", ["b", "a"], {}) == ("sue", ("b", "a"))
    resolver.assert_not_called()
    assert live.groups_of("sue") == ("resolved",)


@pytest.mark.parametrize("user", ["sue", "1001"])
def test_without_a_resolver_the_group_is_the_users_name(user):
    assert LiveQueues().groups_of(user) == (user,)


def test_an_empty_user_is_rejected_unless_forced():
    live = LiveQueues()
    assert "no user" in live.rejection("a", user="")
    assert live.admission.identify("", ["dev"], FORCED) == ("nobody", ("nogroup",))


@pytest.mark.parametrize("user", ["system:serviceaccount:web:default", "sue.lee@example.com", "host$", "_a/b#c-d"])
def test_valid_user_names(user):
    assert LiveQueues().admission.identify(user, ["dev"], {}).user == user


@pytest.mark.parametrize("user", ["1sue", "sue lee", "sue\n", "a$b", "*"])
def test_invalid_user_names(user):
    assert "not a valid user name" in LiveQueues().rejection("a", user, tags=FORCED)


def test_one_string_is_not_a_list_of_groups():
    with pytest.raises(InvalidInputError, match="sequence of names"):
        LiveQueues().submit("a", groups="dev")


@pytest.mark.parametrize("answer", ["dev", None, [1]])
def test_a_malformed_answer_is_a_failure(answer):
    assert "TypeError" in LiveQueues(injected=lambda user: answer).rejection("a", groups=())


def test_a_failure_rejects_unless_forced():
    live = LiveQueues(injected=Mock(side_effect=OSError("directory down")))
    assert live.rejection("a", groups=()) == "cannot find the groups of user 'sue': OSError: directory down"
    assert live.admission.identify("sue", (), FORCED) == ("sue", ("nogroup",))


def test_an_answer_is_kept_for_300_seconds_even_across_a_reload():
    live = LiveQueues(injected=Mock(side_effect=[["old"], ["new"]]))
    assert live.groups_of("sue") == ("old",)
    live.reload(resolver="os")
    live.now_ns = 300 * SECOND_NS - 1
    assert live.groups_of("sue") == ("old",)
    live.now_ns += 1
    assert live.groups_of("sue") == ("new",)


def test_a_failure_is_kept_for_30_seconds():
    live = LiveQueues(injected=Mock(side_effect=[OSError("down"), ["dev"]]))
    assert "down" in live.rejection("a", groups=())
    live.now_ns = 30 * SECOND_NS - 1
    assert "down" in live.rejection("a", groups=())
    live.now_ns += 1
    assert live.groups_of("sue") == ("dev",)


def test_a_full_cache_forgets_the_user_seen_longest_ago():
    asked = []
    live = LiveQueues(injected=lambda user: asked.append(user) or [])
    for user in [*range(CACHED_USERS), 0, "one more"]:
        live.groups_of(str(user))
    asked.clear()
    live.groups_of("0")
    live.groups_of("1")
    assert asked == ["1"]


def test_look_ups_of_different_users_overlap():
    both_inside = threading.Barrier(2, timeout=60)

    def resolver(user):
        both_inside.wait()
        return [user.upper()]

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(LiveQueues(injected=resolver).groups_of, ["sue", "bob"])) == [("SUE",), ("BOB",)]


def test_reload_switches_to_the_os_resolver_and_back():
    live = LiveQueues()
    live.reload(resolver="os")
    assert live.groups_of("root")[0] == grp.getgrgid(pwd.getpwnam("root").pw_gid).gr_name
    assert "no such user" in live.rejection("a", "no-such-account", groups=())
    live.reload()
    assert live.groups_of("no-such-account") == ("no-such-account",)


def test_os_groups_start_with_the_primary_and_fall_back_on_numbers(monkeypatch):
    names = {10: SimpleNamespace(gr_name="dev"), 20: SimpleNamespace(gr_name="staff")}
    monkeypatch.setattr(pwd, "getpwnam", lambda user: SimpleNamespace(pw_gid=20))
    monkeypatch.setattr(os, "getgrouplist", lambda user, primary: [10, primary, 30])
    monkeypatch.setattr(grp, "getgrgid", names.__getitem__)
    assert LiveQueues(resolver="os").groups_of("sue") == ("staff", "dev", "30")
