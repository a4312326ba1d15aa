"""How often hits are right, by their confidence."""

from functools import partial
from itertools import pairwise

import numpy as np

from benchmarks.report import table
from benchmarks.sections.recognition import index_of
from benchmarks.suite import PHOTOS
from resight.evaluation.runs import answer_topics
from resight.evaluation.suite import Suite
from resight.evaluation.trec import as_ranking

EDGES = (0, 0.01, 0.1, 0.5, 0.7, 0.9, 0.97, 1)


def measure() -> str:
    suite, judged = Suite.read(PHOTOS.folder), []
    with index_of(PHOTOS.collection) as index:
        for name, topics in suite.topics.items():
            for answer in answer_topics(topics, partial(index.search, top=100, by="file")):
                grades = suite.qrels.get(name, {}).get(str(answer.topic.id), {})
                ids = as_ranking(hit.id for hit in answer.hits)
                judged += [(hit.confidence, grades.get(id_, 0)) for id_, hit in zip(ids, answer.hits, strict=True)]
    confidences, grades = np.transpose([pair for pair in judged if pair[1] >= 0])
    hits, right = (np.histogram(own, EDGES)[0] for own in (confidences, confidences[grades > 0]))
    rows = zip(pairwise(EDGES), hits, right / hits, strict=True)
    return table(
        ["confidence", "hits", "right"],
        ([f"{low} to {high}", f"{count:,}", f"{share:.3f}"] for (low, high), count, share in rows),
    )
