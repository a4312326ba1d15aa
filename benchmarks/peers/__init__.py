"""The systems that Resight is compared with.

Each takes the features of the collection's frames, and of the examples. Its clock runs only while it indexes, writes
and searches: imports and the loading of its vocabulary and index are free.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Retrieval:
    index_seconds: float
    query_seconds: float
    # Without the vocabulary.
    index_bytes: int
    # (examples, frames): higher is better, and a topic's examples can be added up.
    scores: NDArray[np.float64]
