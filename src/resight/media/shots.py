"""Finding where shots begin: at cuts, after fades and where the picture's size changes."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from resight.media.looks import Look

# A cut leaves at least this mismatch, and this many times what the motion around it leaves.
_CUT_MISMATCH = 0.25
_CUT_RATIO = 1.8
# A picture that comes back within this time, and within so many looks, was only interrupted by a flash.
_FLASH_SECONDS = 0.25
_NEIGHBOURS = 4


def mark_shots(looks: Iterable[Look]) -> Iterator[tuple[Look, bool]]:
    """Each look, and whether a new shot begins with it. Blank frames belong to the shot before, or to the first."""
    remaining = iter(looks)
    ahead = deque(islice(remaining, _NEIGHBOURS))
    # The shot's latest looks that were not blank.
    behind: deque[Look] = deque(maxlen=_NEIGHBOURS)
    blank_since = None
    while ahead:
        look = ahead.popleft()
        ahead.extend(islice(remaining, 1))
        begins = False
        if look.is_blank:
            blank_since = look.frame.time if blank_since is None else blank_since
        else:
            begins = bool(behind) and _begins_shot(behind, look, ahead, blank_since)
            if begins:
                behind.clear()
            behind.append(look)
            blank_since = None
        yield look, begins


def _begins_shot(behind: Sequence[Look], look: Look, ahead: Sequence[Look], blank_since: float | None) -> bool:
    previous = behind[-1]
    if look.layout != previous.layout:
        return True
    if blank_since is not None:
        is_flash = look.frame.time - blank_since <= _FLASH_SECONDS and look.mismatch(previous) < _CUT_MISMATCH
        return not is_flash
    if look.difference(previous) < _CUT_MISMATCH or (jump := look.mismatch(previous)) < _CUT_MISMATCH:
        return False
    before = [other for other in behind if look.frame.time - other.frame.until <= _FLASH_SECONDS][:-1]
    after = [other for other in ahead if other.frame.time - look.frame.time <= _FLASH_SECONDS]
    # Frames that stand longer than a flash are slides, and each is judged by itself.
    motion = [previous.mismatch(other) for other in before[-1:]] + [other.mismatch(look) for other in after[:1]]
    if motion and jump < _CUT_RATIO * sum(motion) / len(motion):
        return False
    across = [*((look, other) for other in before), *((other, previous) for other in after)]
    return all(later.mismatch(earlier) > jump / _CUT_RATIO for later, earlier in across)
