"""The address that the API server is given."""

import pytest

import yk
from yk.kube.webhook.hooks import Address


@pytest.mark.parametrize(
    ("url", "host"),
    [(None, "yk-webhook.ops.svc"), ("https://yk.example:9089/", "yk.example"), ("https://[::1]:9089/yk", "::1")],
)
def test_the_certificate_names_the_host_that_is_called(url, host):
    assert Address("ops", url).host == host


def test_a_path_is_kept():
    assert Address("ops", "https://a/yk/").client_config("/mutate", b"")["url"] == "https://a/yk/mutate"


@pytest.mark.parametrize("url", ["", "a:9089", "http://a", "https://", "https://a:x", "https://u@a", "https://a/?q"])
def test_a_url_that_the_api_server_would_refuse_is_refused_at_once(url):
    with pytest.raises(yk.InvalidInputError, match="must be https://HOST"):
        Address("ops", url)
