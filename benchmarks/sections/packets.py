"""Accuracy against the size of a packet. It also draws docs/packets.png."""

from statistics import mean

from benchmarks.places import REPOSITORY, cached, tool
from benchmarks.report import table
from benchmarks.suite import PHOTOS, VIDEO, Suite, Topic
from resight import Example, Hit, Index
from resight.example import PACKET_BYTES
from resight.output.plots import draw_curves, new_plot, write_plot
from resight.search.packet_views import encode_view
from resight.search.views import example_views

SIZES = (256, 500, 1000, 2000, PACKET_BYTES, 8000)
# By size and then by topic.
Answers = dict[int, dict[str, list[Hit]]]


def measure() -> str:
    phone, absent = (_answer(PHOTOS, name, SIZES) for name in ("phone", "absent"))
    grades, rows = PHOTOS.grades("phone"), []
    curves: dict[str, list[float]] = {"the right answer is first": [], "and is verified": []}
    for size in SIZES:
        firsts = [hits[0] for topic, hits in phone[size].items() if hits and hits[0].name in grades[topic]]
        for curve, count in zip(curves.values(), (len(firsts), sum(hit.verified for hit in firsts)), strict=True):
            curve.append(count / len(grades))
        answers = (phone[size] | absent[size]).items()
        wrong = sum(hit.verified and hit.name not in grades.get(topic, ()) for topic, hits in answers for hit in hits)
        rows.append([f"{size:,}", *(f"{curve[-1]:.3f}" for curve in curves.values()), str(wrong)])
    figure, axes = new_plot("bytes of a packet", f"share of {len(grades)} phone snapshots", (6, 3.5))
    draw_curves(axes, {name: (SIZES, curve) for name, curve in curves.items()}, marker="o")
    axes.set(xscale="log", ylim=(0, 1.03))
    axes.set_xticks(SIZES, [f"{size:,}" for size in SIZES])
    axes.minorticks_off()
    write_plot(REPOSITORY / "docs" / "packets.png", figure)
    others = [_set_row(suite, name) for suite in (PHOTOS, VIDEO) for name in suite.sets() if name != "phone"]
    return (
        f"{table(['bytes', 'right answer first', 'and verified', 'wrong hits verified'], rows)}\n\n"
        f"{table([f'set, at {PACKET_BYTES:,} bytes', 'mAP', 'verified precision', 'verified recall'], others)}"
    )


def _set_row(suite: Suite, name: str) -> list[str]:
    answers, grades = _answer(suite, name, (PACKET_BYTES,))[PACKET_BYTES], suite.grades(name)
    precisions = [tool("score").average_precision([hit.name for hit in answers[own]], grades[own]) for own in grades]
    found = [grades[topic].get(hit.name, 0) for topic in grades for hit in answers[topic] if hit.verified]
    right, relevant = sum(grade > 0 for grade in found), sum(g > 0 for own in grades.values() for g in own.values())
    return [
        name,
        *(f"{figure:.3f}" for figure in (mean(precisions), right / (right + found.count(0)), right / relevant)),
    ]


def _answer(suite: Suite, name: str, sizes: tuple[int, ...]) -> Answers:
    """Each example is described once, for all sizes."""
    folder = cached(f"{suite.folder.name}.index", lambda path: Index.open(path, create=True).add(suite.collection))
    answers: Answers = {size: {} for size in sizes}
    with Index.open(folder) as index:
        matcher = index.searcher().matcher
        for topic in suite.topics(name):
            views = example_views(matcher.vocabulary, _examples(suite, topic)).values()
            for size in sizes:
                packets = [Example(encode_view(matcher, view, size)) for view in views]
                answers[size][topic["id"]] = index.search(packets, 1000, "file")
    return answers


def _examples(suite: Suite, topic: Topic) -> list[Example]:
    return [
        Example(suite.folder / own["image"], own.get("box"), suite.folder / own["mask"] if "mask" in own else None)
        for own in topic["examples"]
    ]
