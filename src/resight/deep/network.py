"""From pictures to the tokens of a vision transformer, whichever library runs it."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from PIL import Image

from resight.arrays import Bytes, Floats
from resight.deep.vectors import PATCHES, Tokens


class Network(ABC):
    """A model whose output is a summary token, perhaps some registers, and a token for each patch.

    Several threads may use it at once.
    """

    patch_side: int

    @abstractmethod
    def states(self, batch: Bytes) -> Floats:
        """From (pictures, height, width, 3) to (pictures, tokens, width of a token)."""

    def fit(self, image: Image.Image, patches: int = PATCHES) -> Bytes:
        """The whole picture in about so many patches, and as nearly in its own shape as they allow."""
        aspect = min(max(image.width / image.height, 4 / patches), patches / 4)
        columns, rows = round(np.sqrt(patches * aspect)), round(np.sqrt(patches / aspect))
        size = columns * self.patch_side, rows * self.patch_side
        return np.asarray(image.resize(size, Image.Resampling.BICUBIC, reducing_gap=3))

    def tokens(self, pictures: Sequence[Bytes]) -> list[Tokens]:
        """Of pictures from `fit`. Those of one shape make a batch."""
        by_shape = defaultdict(list)
        for number, picture in enumerate(pictures):
            by_shape[picture.shape].append(number)
        tokens: dict[int, Tokens] = {}
        for numbers in by_shape.values():
            tokens.update(zip(numbers, self._run(np.stack([pictures[number] for number in numbers])), strict=True))
        return [tokens[number] for number in range(len(pictures))]

    def _run(self, batch: Bytes) -> list[Tokens]:
        rows, columns = (side // self.patch_side for side in batch.shape[1:3])
        states = self.states(batch)
        if states.ndim != 3 or states.shape[1] <= rows * columns:
            raise ValueError("it gives no summary token beside one for each patch")
        return [Tokens(own[0], own[-rows * columns :].reshape(rows, columns, -1)) for own in states]
