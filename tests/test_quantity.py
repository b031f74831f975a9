from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yk.errors import InvalidInputError
from yk.quantity import INT64_MAX, format_quantity, parse_quantity


@pytest.mark.parametrize(
    ("resource", "value", "expected"),
    [
        ("vcore", "2", 2000),
        ("vcore", 2, 2000),
        ("vcore", "500m", 500),
        ("vcore", 0.5, 500),
        ("vcore", ".25", 250),
        ("vcore", "1k", 1_000_000),
        ("vcore", 0.1 + 0.2, 300),
        ("vcore", np.float32(0.1), 100),
        ("vcore", np.int8(100), 100_000),
        ("vcore", Fraction(1, 8), 125),
        ("memory", " 2 Gi\n", 2 * 2**30),
        ("memory", "2G", 2 * 10**9),
        ("memory", "1.5Gi", 3 * 2**29),
        ("memory", "1.1Gi", 1_181_116_007),
        ("memory", "010", 10),
        ("memory", 1e18, 10**18),
        ("memory", str(INT64_MAX), INT64_MAX),
        ("gpu", "1.0", 1),
        ("gpu", 0, 0),
        pytest.param("gpu", "0" * 1_000_000 + "7", 7, id="many-leading-zeros"),
        pytest.param("memory", "1." + "0" * 1_000_000 + "1Ki", 1025, id="many-decimals"),
    ],
)
def test_parses_to_base_units(resource, value, expected):
    amount = parse_quantity(resource, value)
    assert amount == expected
    assert type(amount) is int


@pytest.mark.parametrize(
    ("resource", "value", "cause"),
    [
        ("vcore", "-1", "negative"),
        ("vcore", -0.5, "negative"),
        ("vcore", float("nan"), "not finite"),
        ("vcore", float("inf"), "not finite"),
        ("vcore", True, "not bool"),
        ("vcore", np.True_, "not bool"),
        ("vcore", None, "not NoneType"),
        ("vcore", "0.0005", "finer than a millicore"),
        ("vcore", "1.5m", "finer than a millicore"),
        ("vcore", 1e-9, "finer than a millicore"),
        ("vcore", str(INT64_MAX), "too large"),
        ("memory", "500m", "did you mean 'M' or 'Mi'"),
        ("memory", "8Ei", "too large"),
        ("memory", np.uint64(2**63), "too large"),
        ("memory", 1e308, "too large"),
        ("memory", "2GB", "unknown suffix 'GB'"),
        ("memory", "2K", "unknown suffix 'K'"),
        ("memory", "", "expected a number"),
        ("memory", "Gi", "expected a number"),
        ("memory", "1,5Gi", "expected a number"),
        ("memory", "1e3", "expected a number"),
        ("memory", "\N{ARABIC-INDIC DIGIT ONE}", "expected a number"),
        ("gpu", 0.5, "not a whole number"),
        ("gpu", "1.5", "not a whole number"),
        pytest.param("memory", "9" * 1_000_000, "too large", id="huge-text"),
        pytest.param("memory", "9" * 1_000_000 + "!", "expected a number", id="huge-junk"),
        pytest.param("memory", 10**10_000, "too large", id="huge-integer"),
        pytest.param("memory", Fraction(10**400, 3), "too large", id="huge-fraction"),
    ],
)
def test_refuses_briefly_with_resource_and_cause(resource, value, cause):
    with pytest.raises(InvalidInputError, match=f"invalid {resource} quantity .*{cause}") as caught:
        parse_quantity(resource, value)
    assert len(str(caught.value)) < 200


@pytest.mark.parametrize(
    ("resource", "amount", "text"),
    [
        ("vcore", 2000, "2"),
        ("vcore", 1500, "1500m"),
        ("memory", 0, "0"),
        ("memory", 3 * 2**29, "1536Mi"),
        ("memory", 10**9, "1G"),
        ("pods", 110, "110"),
    ],
)
def test_formats_readably(resource, amount, text):
    assert format_quantity(resource, amount) == text


@given(st.sampled_from(["vcore", "memory"]), st.integers(0, INT64_MAX), st.sampled_from([1, 1000, 2**20, 10**9]))
def test_formatted_amounts_read_back(resource, amount, step):
    amount -= amount % step
    assert parse_quantity(resource, format_quantity(resource, amount)) == amount
