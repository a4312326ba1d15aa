"""Matching an example with one other picture, without an index."""

from resight.errors import UsageError
from resight.example import Example, Given
from resight.hit import Comparison
from resight.indexing.encoder import Encoder
from resight.media.examples import example_picture
from resight.options import Detail, Kind
from resight.scoring.lists import Lists
from resight.scoring.matching import Stored
from resight.search.explanation import comparison_of
from resight.search.verification import Verification
from resight.search.views import example_views
from resight.store.segment import Segment
from resight.vocabulary.tree import Vocabulary


def compare(example: Given, other: Given) -> Comparison:
    """Look for the example in the whole of the other picture, as a search of a default index would."""
    example, other = Example.of(example), Example.of(other)
    if other.box is not None or other.mask is not None:
        raise UsageError("the second picture is searched as a whole: give a box or a mask for the first one only")
    vocabulary = Vocabulary.default()
    view = example_views(vocabulary, [example])[0]
    encoder = Encoder(vocabulary, Detail.NORMAL)
    kind = Kind.PHOTO if other.time is None else Kind.VIDEO
    picture = example_picture(other, encoder.plan.photo_pixels if kind is Kind.PHOTO else encoder.plan.video_pixels)
    passage = encoder.encode([encoder.describe(picture, kind)], [0.0])
    best = Verification(view, Stored.read(Lists(Segment.build([passage], vocabulary.word_count)), 0)).best()
    return comparison_of(view.layout, best, max(picture.width, picture.height))
