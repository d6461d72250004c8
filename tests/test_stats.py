from itertools import combinations

import pytest

from swe_eval.stats import pass_at_k, wilson_interval


@pytest.mark.parametrize(
    ("successes", "total", "interval"),
    [(54, 300, (0.141, 0.227)), (0, 10, (0, 0.278)), (10, 10, (0.722, 1)), (1, 2, (0.095, 0.905))],
)
def test_wilson_interval(successes, total, interval):
    assert wilson_interval(successes, total) == pytest.approx(interval, abs=5e-4)


def test_pass_at_k_is_the_share_of_draws_that_hold_a_success():
    for attempts in range(1, 7):
        for successes in range(attempts + 1):
            for k in range(1, attempts + 1):
                draws = [min(draw) < successes for draw in combinations(range(attempts), k)]
                assert pass_at_k(attempts, successes, k) == pytest.approx(sum(draws) / len(draws))
