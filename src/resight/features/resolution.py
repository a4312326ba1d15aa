"""How many pixels and keypoints a picture of the collection gets."""

from dataclasses import dataclass

import numpy as np

from resight.arrays import Bytes
from resight.features.extraction import Features, extract, resize
from resight.options import Detail, Kind


@dataclass(frozen=True)
class Resolution:
    """Small pictures are enlarged, since their finest structure is otherwise below the first scale."""

    min_pixels: int
    max_pixels: int
    max_enlargement: float
    # The budget of keypoints at `min_pixels`; it grows as the working area to the power `growth`.
    points: int
    growth: float

    def features(self, grey: Bytes) -> Features:
        pixels = np.clip(grey.size, self.min_pixels, self.max_pixels)
        factor = min(float(np.sqrt(pixels / grey.size)), self.max_enlargement)
        return extract(resize(grey, factor), round(self.points * (pixels / self.min_pixels) ** self.growth))


RESOLUTIONS = {
    (Kind.PHOTO, Detail.NORMAL): Resolution(400_000, 2_000_000, 2.5, 1200, 0.8),
    (Kind.VIDEO, Detail.NORMAL): Resolution(600_000, 930_000, 2.5, 2200, 0.8),
    (Kind.PHOTO, Detail.HIGH): Resolution(1_500_000, 8_000_000, 2.5, 5000, 0.8),
    (Kind.VIDEO, Detail.HIGH): Resolution(5_000_000, 8_300_000, 2.0, 18000, 0.8),
}
