"""scikit-learn estimators for rows of 0s and 1s.

`X` is a SciPy or NumPy matrix, a pandas or Polars frame, or `Routes`, whose routers are matched by label.
"""

from astray.estimators.kmst import KMSTDetector
from astray.estimators.mixture import BernoulliMixture, HypergraphDetector
from astray.estimators.walsh import WalshDensity

__all__ = ["BernoulliMixture", "HypergraphDetector", "KMSTDetector", "WalshDensity"]
