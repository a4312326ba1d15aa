"""Reading a segment's compressed lists in place. `store.sorted_ids` describes the coding.

A scan reads only signatures, and works out a posting's passage when it matches. Whatever the coded bits are, the
kernels stay inside their arrays.
"""

from typing import NamedTuple

import numpy as np

from resight.arrays import Array, Bools, Bytes, Ints
from resight.intrinsics import count_ones, prefetch, signature_distance
from resight.kernels import kernel, leaf
from resight.store.segment import Segment, signature_checks
from resight.store.sorted_ids import gap

# A match is one int64: passage (16 bits), probe (20), a hash of the posting (12), distance (7), tag (8).
_POSTING_SLOTS = 4096
MAX_PROBES = 2**20
_ZEROS, _ONES = ~np.uint64(0), np.uint64(0)


class Coded(NamedTuple):
    starts: Array
    lows: Bytes
    highs: Array
    gap: int


class Lookup(NamedTuple):
    """The probes of a scan, ordered by word."""

    words: Ints
    numbers: Ints  # feature * ranks + rank
    features: Ints
    variants: Bytes
    signatures: Array  # (probes, 2)
    # What each distance adds to its feature's mass. Greater distances are no match.
    closeness: Array


class Lists:
    """The default method's inverted file in one segment."""

    def __init__(self, segment: Segment) -> None:
        self.segment = segment
        self._signatures = segment.raw["signatures"]
        self._passages = Coded(
            segment["list_starts"], segment["passage_lows"], segment["passage_highs"], gap(len(segment))
        )
        self._words = Coded(
            segment["track_starts"], segment["word_lows"], segment["word_highs"], gap(segment.word_count)
        )

    def tracks(self, passage: int) -> tuple[Ints, Array]:
        """A passage's words and signatures."""
        words = _words_of(self._words, passage, self.segment.word_count)
        signatures = _gather(self._passages, self._signatures, words, passage)
        if signature_checks(signatures).sum(dtype=np.uint32) != self.segment["passage_sums"][passage]:
            raise self.segment.damage(f"the signatures of passage {passage} do not match their checksum")
        return words, signatures

    def discount(self, passages: Array, frequencies: Array) -> None:
        """Take one from the count of each word that each of these passages has."""
        _discount(self._words, passages, frequencies)

    def scan(self, lookup: Lookup, live: Bools, masses: Array, gains: Array, totals: Array) -> Array:
        """Go through the lists of the probes, and add the matches of live passages to their features' masses.

        Without `totals` it returns the matches. Else it keeps none, and adds to each passage's totals the probe's
        gain times the closeness of its best match there.
        """
        lists = (self._passages, self._signatures, self.segment["list_sums"])
        matches, bad_word = _scan(*lists, lookup, live, masses, gains, totals)
        if bad_word >= 0:
            raise self.segment.damage(f"the signatures of word {bad_word} do not match their checksum")
        return matches

    def matches(self, lookup: Lookup, first_probes: Ints, passages: Array) -> Array:
        """Those that `scan` finds for these passages, which are numbered by their place here."""
        return _match_passages(self._passages, self._words, self._signatures, lookup, first_probes, passages)


@leaf
def _nth_bit(highs: Array, start: int, skipped: int, flip: np.uint64) -> int:
    """The position of the one, or with all bits flipped the zero, that has `skipped` such from `start` on before it."""
    word = min(start >> 6, len(highs) - 1)
    bits = (highs[word] ^ flip) & (_ZEROS << np.uint64(start & 63))
    while skipped >= count_ones(bits) and word + 1 < len(highs):
        skipped, word = skipped - count_ones(bits), word + 1
        bits = highs[word] ^ flip
    position = 64 * word
    for width in (32, 16, 8, 4, 2, 1):
        below = count_ones(bits << np.uint64(64 - width))
        step = width * (skipped >= below)
        skipped, position, bits = skipped - below * (skipped >= below), position + step, bits >> np.uint64(step)
    return position


@leaf
def _first_posting(lists: Coded, word: int, passage: int) -> int:
    """The first posting of a word's list whose passage is not lower."""
    first_bit, high = word * lists.gap + int(np.int64(lists.starts[word])), passage >> 8
    posting = _nth_bit(lists.highs, first_bit, high - 1, _ZEROS) + 1 - high if high else first_bit
    posting -= word * lists.gap
    while 0 <= posting < lists.starts[word + 1] and lists.lows[posting] < passage & 255:
        posting += 1
    return int(max(min(posting, len(lists.lows) - 1), 0))


@leaf
def _find_postings(lists: Coded, stored: Array, words: Ints, passage: int, postings: Array) -> None:
    """The posting of each of a passage's tracks. Each loop asks for the memory that the next one reads."""
    for track in range(len(words)):
        start, end = np.int64(lists.starts[words[track]]), np.int64(lists.starts[words[track] + 1])
        prefetch(lists.highs, (start + words[track] * lists.gap) >> 6)
        prefetch(lists.lows, start + np.int64((end - start) * (passage / (256.0 * lists.gap + 256))))
    for track in range(len(words)):
        if track and words[track] == words[track - 1]:
            postings[track] = min(postings[track - 1] + 1, len(stored) - 1)
        else:
            postings[track] = _first_posting(lists, words[track], passage)
        prefetch(stored, 2 * postings[track])


@kernel
def _words_of(lists: Coded, passage: int, limit: int) -> Ints:
    start = np.int64(lists.starts[passage])
    words, first_bit = np.empty(lists.starts[passage + 1] - start, np.int32), start + passage * lists.gap
    word = first_bit >> 6
    bits = lists.highs[word] & (_ZEROS << np.uint64(first_bit & 63))
    for track in range(len(words)):
        while not bits and word + 1 < len(lists.highs):
            word += 1
            bits = lists.highs[word]
        rest = bits & (bits - np.uint64(1))
        high = 64 * word + count_ones((bits ^ rest) - np.uint64(1)) - first_bit - track
        words[track], bits = max(min(high << 8 | lists.lows[start + track], limit - 1), 0), rest
    return words


@kernel
def _discount(lists: Coded, passages: Array, frequencies: Array) -> None:
    for passage in passages:
        previous = -1
        for word in _words_of(lists, passage, len(frequencies)):
            frequencies[word] -= word != previous
            previous = word


@kernel
def _gather(lists: Coded, stored: Array, words: Ints, passage: int) -> Array:
    postings, signatures = np.empty(len(words), np.int64), np.empty((len(words), 2), np.uint64)
    _find_postings(lists, stored, words, passage, postings)
    for track in range(len(words)):
        signatures[track, 0], signatures[track, 1] = stored[postings[track], 0], stored[postings[track], 1]
    return signatures


@leaf
def _match(stored: Array, posting: int, lookup: Lookup, probe: int, passage: int, distance: int) -> int:
    tag = np.int64(stored[posting, 1] >> np.uint64(56)) ^ lookup.variants[probe]
    # Its signature tells a posting from the passage's others, and is the same in any segment.
    slot = np.int64(stored[posting, 0] % np.uint64(_POSTING_SLOTS - 3))
    return int(passage << 47 | np.int64(lookup.numbers[probe]) << 27 | slot << 15 | distance << 8 | tag)


@leaf
def _near_postings(stored: Array, low: np.uint64, high: np.uint64, limit: int, near: Array) -> int:
    """Fill `near` with the place and distance of the signatures under the limit. Returns their number."""
    count = np.uint64(0)
    for posting in range(len(stored)):
        distance = signature_distance(stored[posting, 0], stored[posting, 1], low, high)
        if distance < limit:
            near[count] = posting << 8 | distance
            count += np.uint64(1)
    return int(np.int64(count))


@leaf
def _checksum(halves: Array) -> int:
    total = np.uint32(0)
    for half in range(len(halves)):
        total = np.uint32(total + halves[half])
    return int(total)


@kernel
def _scan(
    lists: Coded, stored: Array, sums: Array, lookup: Lookup, live: Bools, masses: Array, gains: Array, totals: Array
) -> tuple[Array, int]:
    """The matches, and the word whose list is damaged or -1."""
    words, halves = lookup.words, stored.reshape(-1).view(np.uint32)
    matches, count, near = np.empty(0 if len(totals) else 2**16, np.int64), 0, np.empty(2**10, np.int64)
    for probe in range(len(words)):
        word = int(np.int64(words[probe]))
        start, end = int(np.int64(lists.starts[word])), int(np.int64(lists.starts[word + 1]))
        # Lists are short and scattered, so waiting for memory would take most of the time.
        coming = words[min(probe + 2, len(words) - 1)]
        for posting in range(lists.starts[coming], min(lists.starts[coming + 1], lists.starts[coming] + 64), 4):
            prefetch(stored, 2 * posting)
        prefetch(lists.lows, lists.starts[coming])
        if end - start > len(near):
            near = np.empty(2 * (end - start), np.int64)
        low, high = lookup.signatures[probe, 0], lookup.signatures[probe, 1]
        found = _near_postings(stored[start:end], low, high, len(lookup.closeness), near)
        if (probe == 0 or words[probe - 1] != word) and _checksum(halves[4 * start : 4 * end]) != sums[word]:
            return matches[:0], word
        while not len(totals) and count + found > len(matches):
            matches = np.concatenate((matches, matches))
        bit, known, previous, best = start + word * lists.gap, start, -1, 0
        for entry in near[:found]:
            posting, distance = start + (entry >> 8), entry & 255
            bit, known = _nth_bit(lists.highs, bit, posting - known, _ONES), posting
            passage = (bit - posting - word * lists.gap) << 8 | lists.lows[posting]
            if not (0 <= passage < len(live) and live[passage]):
                continue
            closeness = lookup.closeness[distance]
            masses[lookup.features[probe]] += closeness
            if len(totals):
                best = best if passage == previous else 0
                totals[passage] += gains[probe] * max(closeness - best, 0)
                previous, best = passage, max(best, closeness)
            else:
                matches[count] = _match(stored, posting, lookup, probe, passage, distance)
                count += 1
    return matches[:count], -1


@kernel
def _match_passages(
    lists: Coded, tracks: Coded, stored: Array, lookup: Lookup, first_probes: Ints, passages: Array
) -> Array:
    """`first_probes` has each word's first place in the lookup, and then the number of probes."""
    matches, count = np.empty(2**14, np.int64), 0
    for place in range(len(passages)):
        words, probed = _words_of(tracks, passages[place], len(first_probes) - 1), 0
        for word in words:
            words[probed] = word
            probed += first_probes[word + 1] > first_probes[word]
        postings, end = np.empty(probed, np.int64), 0
        _find_postings(lists, stored, words[:probed], passages[place], postings)
        while end < probed:
            first, word = end, words[end]
            while end < probed and words[end] == word:
                end += 1
            while count + (end - first) * (first_probes[word + 1] - first_probes[word]) > len(matches):
                matches = np.concatenate((matches, matches))
            for probe in range(first_probes[word], first_probes[word + 1]):
                low, high = lookup.signatures[probe, 0], lookup.signatures[probe, 1]
                for posting in postings[first:end]:
                    distance = signature_distance(stored[posting, 0], stored[posting, 1], low, high)
                    if distance < len(lookup.closeness):
                        matches[count] = _match(stored, posting, lookup, probe, place, distance)
                        count += 1
    return matches[:count]
