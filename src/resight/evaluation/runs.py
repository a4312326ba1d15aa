"""Answering many topics, and writing the answers as a run."""

import json
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from time import perf_counter

from resight.cores import every_core
from resight.errors import QUESTION_ERRORS, ResightError
from resight.evaluation.topics import Topic
from resight.example import Example
from resight.hit import Hit
from resight.output.records import hit_record

_XML_START = """\
<!DOCTYPE videoSearchResults SYSTEM "http://www-nlpir.nist.gov/projects/tv2014/dtds/videoSearchResults.dtd">
<videoSearchResults>
<videoSearchRunResult pType="F" pid="{tag}" priority="1" condition="NO" exampleSet="{example_set}" desc="{tag}">
"""
# Several steps of the 32-bit floats in which trec_eval may hold scores.
_LEAST_RELATIVE_STEP = 1e-6


@dataclass(frozen=True)
class Answer:
    topic: Topic
    hits: Sequence[Hit]
    seconds: float
    # Why the topic's examples could not be searched for. It then has no hits.
    error: ResightError | None = None


def answer_topics(topics: Sequence[Topic], search: Callable[[Sequence[Example]], list[Hit]]) -> Generator[Answer]:
    """Search on every core, and yield the answers in the topics' order. A bad example costs only its topic."""

    def answer(topic: Topic) -> Answer:
        start = perf_counter()
        try:
            return Answer(topic, search(topic.examples), perf_counter() - start)
        except QUESTION_ERRORS as error:
            return Answer(topic, [], perf_counter() - start, error)

    with every_core() as pool:
        yield from pool.map(answer, topics)


def jsonl_run(answers: Iterable[Answer]) -> Iterator[str]:
    for answer in answers:
        record = {"id": answer.topic.id, "hits": list(map(hit_record, answer.hits))}
        if answer.error is not None:
            record["error"] = str(answer.error)
        yield json.dumps(record, check_circular=False) + "\n"


def trec_run(answers: Iterable[Answer], tag: str) -> Iterator[str]:
    for answer in answers:
        ranked = enumerate(zip(answer.hits, _falling_scores(answer.hits), strict=True), 1)
        yield "".join(f"{answer.topic.id} Q0 {hit.id} {rank} {score:.8g} {tag}\n" for rank, (hit, score) in ranked)


def xml_run(answers: Iterable[Answer], tag: str, most_examples: int) -> Iterator[str]:
    """NIST's format for TRECVID instance search."""
    tag = escape(tag)
    yield _XML_START.format(tag=tag, example_set="ABCD"[min(most_examples, 4) - 1])
    for answer in answers:
        number = escape(str(answer.topic.id))
        yield f'<videoSearchTopicResult tNum="{number}" elapsedTime="{answer.seconds:.3f}" searcherId="{tag}">\n'
        yield "".join(f'<item seqNum="{rank}" shotId="{escape(hit.id)}"/>\n' for rank, hit in enumerate(answer.hits, 1))
        yield "</videoSearchTopicResult>\n"
    yield "</videoSearchRunResult>\n</videoSearchResults>\n"


def _falling_scores(hits: Sequence[Hit]) -> Iterator[float]:
    """The scores, lowered where they tie: scorers ignore the rank, and would order ties by name."""
    ceiling = float("inf")
    for hit in hits:
        score = min(hit.score, ceiling)
        ceiling = score - max(abs(score), 1) * _LEAST_RELATIVE_STEP
        yield score
