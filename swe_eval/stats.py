"""Statistics shared by every report."""

import math
from statistics import NormalDist

_Z_95 = NormalDist().inv_cdf(0.975)


def wilson_interval(successes: float, total: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a proportion."""
    share, pull = successes / total, _Z_95**2 / total
    centre = (share + pull / 2) / (1 + pull)
    spread = _Z_95 * math.sqrt(share * (1 - share) / total + pull / (4 * total)) / (1 + pull)
    return (0.0 if share == 0 else centre - spread, 1.0 if share == 1 else centre + spread)


def pass_at_k(attempts: int, successes: int, k: int) -> float:
    """The chance that at least one of k attempts, drawn without replacement, is a success."""
    return 1 - math.comb(attempts - successes, k) / math.comb(attempts, k)
