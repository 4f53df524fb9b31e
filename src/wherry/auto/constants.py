"""How far to follow the bold candidates, and how much to believe the result.

These constants were set on the ten suites. benchmarks/auto_trust.py fits them afresh, and judges them by leaving
each suite out.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit


@dataclass(frozen=True)
class Constants:
    steepness: float = 60.0
    burden: float = 0.25
    offset: float = 0.04
    slope: float = 1.58
    width: float = 0.38

    def boldness(self, gain: float, imbalance: float) -> float:
        """The bold candidates' weight, from how much more confident they are than the cautious ones.

        Alignment takes the classes' shares to be the sources'. Where they are not, it splits classes, and its
        candidates split them in different ways. The more the shares seem to differ, the more gain it has to show.
        """
        return float(expit(self.steepness * (gain - self.burden * min(imbalance, 0.35))))

    def estimate(self, confidence: float) -> float:
        """The accuracy to expect, from the mean of the candidates' joint confidence."""
        return float(expit(self.offset + self.slope * logit(np.clip(confidence, 0.001, 0.999))))

    def margin(self, estimate: float, n_rows: int) -> float:
        """Half the interval: the estimate's own error, and the luck of the draw in a small target."""
        return float(np.sqrt((estimate * (1 - estimate) + 0.005) * (self.width**2 + 2.7 / n_rows)))


FITTED = Constants()
