"""Finding where shots begin: at cuts, after fades and where the picture's size changes."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from resight.media.looks import Look

# A cut leaves at least this mismatch, and this many times what the motion around it leaves.
_CUT_MISMATCH = 0.42
_CUT_RATIO = 1.6
# A picture that comes back within this time, and within so many looks, was only interrupted by a flash.
_FLASH_SECONDS = 0.25
_NEIGHBOURS = 4


def mark_shots(looks: Iterable[Look]) -> Iterator[tuple[Look, bool]]:
    """Each look, and whether a new shot begins with it. Black frames belong to the shot before, or to the first."""
    remaining = iter(looks)
    ahead = deque(islice(remaining, _NEIGHBOURS))
    # The shot's latest looks that were not blank, and its latest that was not black.
    behind: deque[Look] = deque(maxlen=_NEIGHBOURS)
    lit = previous = None
    while ahead:
        look = ahead.popleft()
        ahead.extend(islice(remaining, 1))
        if not look.is_blank and behind:
            begins = _is_cut(behind, look, ahead) if behind[-1] is previous else _is_after_fade(behind[-1], look)
        else:
            begins = lit is not None and lit is not previous and not look.is_black and not _is_soon_after(lit, look)
        if begins:
            behind.clear()
        if not look.is_blank:
            behind.append(look)
        lit, previous = lit if look.is_black else look, look
        yield look, begins


def _is_soon_after(earlier: Look, later: Look) -> bool:
    return later.frame.time - earlier.frame.until <= _FLASH_SECONDS


def _is_after_fade(before: Look, look: Look) -> bool:
    """Whether the blank frames between these two were more than a flash."""
    return look.layout != before.layout or not _is_soon_after(before, look) or look.mismatch(before) > _CUT_MISMATCH


def _is_cut(behind: Sequence[Look], look: Look, ahead: Sequence[Look]) -> bool:
    previous = behind[-1]
    if look.layout != previous.layout:
        return True
    if look.difference(previous) < _CUT_MISMATCH or (jump := look.mismatch(previous)) < _CUT_MISMATCH:
        return False
    # Frames that stand longer than a flash are slides. They have no neighbours here, so each is judged by itself.
    before = [other for other in reversed(behind) if other is not previous and _is_soon_after(other, look)]
    after = [other for other in ahead if _is_soon_after(previous, other)]
    gap = look.frame.time - previous.frame.time
    motion = [_motion(edge, side, gap) for edge, side in ((previous, before), (look, after)) if side]
    if motion and jump < _CUT_RATIO * sum(motion) / len(motion):
        return False
    across = [*((look, other) for other in before), *((other, previous) for other in after)]
    return all(later.mismatch(earlier) > jump / _CUT_RATIO for later, earlier in across)


def _motion(edge: Look, neighbours: Sequence[Look], gap: float) -> float:
    """The mismatch on one side of a possible cut, over as long a time as the cut's own gap. Looks come unevenly."""
    distant = (other for other in neighbours if abs(other.frame.time - edge.frame.time) > 0.9 * gap)
    return edge.mismatch(next(distant, neighbours[-1]))
