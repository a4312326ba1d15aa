"""Keypoints: maxima over place and scale of |det Hessian|, so saddles count as well as blobs."""

import numpy as np

from resight.arrays import Array, Floats
from resight.features.pyramid import FIRST_BLUR, STEPS, Pyramid
from resight.kernels import kernel, leaf

# Low on purpose: a budget of points does the choosing. This only keeps out the rounding noise of flat areas.
MIN_STRENGTH = 1.5


def detect(pyramid: Pyramid) -> Floats:
    """(points, 4): x, y, sigma and strength, where strength = sigma^4 |Lxx Lyy - Lxy^2|."""
    found = [np.empty((0, 4), np.float32)]
    for number in range(len(pyramid.octaves)):
        points = _octave_maxima(pyramid.octave(number), FIRST_BLUR, 2 ** (1 / STEPS), MIN_STRENGTH)
        points[:, :3] *= 2**number
        found.append(points)
    return np.concatenate(found)


@kernel
def _octave_maxima(levels: Floats, first_blur: float, step: float, min_strength: float) -> Floats:
    """Only three rows of responses exist at a time, so that they stay in the processor's cache."""
    level_count, rows, columns = levels.shape
    responses = np.zeros((level_count, 3, columns), np.float32)
    peak_groups = np.zeros(columns // 8 + 1, np.uint64)
    peaks = peak_groups.view(np.uint8)
    points = np.empty((rows * columns // 32 + 1, 4), np.float32)
    count = 0
    for newest in range(1, rows - 1):
        for level in range(level_count):
            gain = np.float32((first_blur * step**level) ** 4)
            _response_row(levels[level], newest, gain, responses[level, newest % 3])
        if newest < 3:
            continue
        row = newest - 1
        while count + level_count * columns > len(points):
            points = np.concatenate((points, points))
        for level in range(1, level_count - 1):
            _mark_peaks(responses[level], row, np.float32(min_strength), peaks)
            for group in range(len(peak_groups)):
                if peak_groups[group] == 0:
                    continue
                for column in range(8 * group, 8 * group + 8):
                    if peaks[column] and _tops_other_levels(responses, level, row, column):
                        _interpolate(responses, level, row, column, first_blur, step, points[count])
                        count += 1
    return points[:count]


@leaf
def _response_row(image: Floats, row: int, gain: np.float32, response: Floats) -> None:
    above, here, below = image[row - 1], image[row], image[row + 1]
    for left in range(len(here) - 2):
        twice = here[left + 1] + here[left + 1]
        xx = here[left] + here[left + 2] - twice
        yy = above[left + 1] + below[left + 1] - twice
        xy = np.float32(0.25) * (below[left + 2] - below[left] - above[left + 2] + above[left])
        response[left + 1] = gain * abs(xx * yy - xy * xy)


@leaf
def _mark_peaks(ring: Floats, row: int, min_strength: np.float32, peaks: Array) -> None:
    above, here, below = ring[(row - 1) % 3], ring[row % 3], ring[(row + 1) % 3]
    for start in range(len(here) - 4):
        earlier = max(max(above[start + 1], above[start + 2]), max(above[start + 3], here[start + 1]))
        later = max(max(below[start + 1], below[start + 2]), max(below[start + 3], here[start + 3]))
        peaks[start + 2] = (here[start + 2] > max(earlier, min_strength)) & (here[start + 2] >= later)


@leaf
def _tops_other_levels(responses: Floats, level: int, row: int, column: int) -> bool:
    """Diagonal neighbours are left out: most points that only they would suppress are repeatable."""
    value = responses[level, row % 3, column]
    for other in (level - 1, level + 1):
        for dy, dx in ((0, 0), (0, -1), (0, 1), (-1, 0), (1, 0)):
            if responses[other, (row + dy) % 3, column + dx] >= value:
                return False
    return True


@leaf
def _interpolate(
    responses: Floats, level: int, row: int, column: int, first_blur: float, step: float, point: Floats
) -> None:
    above, here, below = (row - 1) % 3, row % 3, (row + 1) % 3
    peak = responses[level, here, column]
    dx = _vertex(responses[level, here, column - 1], peak, responses[level, here, column + 1])
    dy = _vertex(responses[level, above, column], peak, responses[level, below, column])
    dlevel = _vertex(responses[level - 1, here, column], peak, responses[level + 1, here, column])
    point[0], point[1], point[2], point[3] = column + dx, row + dy, first_blur * step ** (level + dlevel), peak


@leaf
def _vertex(before: float, peak: float, after: float) -> float:
    """Where the parabola through three values peaks, from -0.5 to 0.5."""
    return 0.5 * (after - before) / (2 * peak - before - after)
