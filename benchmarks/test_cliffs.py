import pytest
from cliffs import CLIFFS
from harness import ROUNDS, SCALE, measure, rate, write_scenario


@pytest.mark.parametrize("name", CLIFFS)
def test_cliff(stopwatch, row, name):
    row.update(rate(measure(stopwatch, write_scenario(CLIFFS[name], SCALE), rounds=min(ROUNDS, 3))))
