"""Scoring a run, with trec_eval's own code."""

from collections.abc import Sequence
from statistics import fmean

from resight.errors import ResightError
from resight.evaluation.trec import Qrels, Rankings

try:
    from pytrec_eval import RelevanceEvaluator
except ModuleNotFoundError as error:
    raise ResightError("scoring a run needs trec_eval: run `pip install pytrec-eval-terrier`") from error

# As in TRECVID, only this many documents count for each topic.
DEPTH = 1000

Figures = dict[str, float]


def evaluate(qrels: Qrels, rankings: Rankings, cutoffs: Sequence[int]) -> dict[str, Figures]:
    """For each topic of the qrels: "map", and "P_k" and "recall_k" for each cutoff k.

    A document with a negative grade is junk, and is taken out of the ranking. A topic that the run lacks scores 0.
    """
    measures = ["map", *(f"{name}_{k}" for name in ("P", "recall") for k in cutoffs)]
    return {topic: _figures(grades, rankings.get(topic, []), measures) for topic, grades in qrels.items()}


def means(by_topic: dict[str, Figures]) -> Figures:
    rows = list(by_topic.values())
    return {measure: fmean(row[measure] for row in rows) for measure in rows[0]}


def _figures(grades: dict[str, int], ranking: list[str], measures: list[str]) -> Figures:
    kept = [document for document in ranking if grades.get(document, 0) >= 0][:DEPTH]
    relevant = {document: 1 for document, grade in grades.items() if grade > 0}
    if not kept or not relevant:
        return dict.fromkeys(measures, 0.0)
    scores = {document: float(-rank) for rank, document in enumerate(kept)}
    figures = RelevanceEvaluator({"topic": relevant}, measures).evaluate({"topic": scores})["topic"]
    return {measure: figures[measure] for measure in measures}
