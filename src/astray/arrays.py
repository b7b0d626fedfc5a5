"""Short names for the NumPy array types in signatures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Keys = NDArray[np.uint64]
Mask = NDArray[np.bool_]
