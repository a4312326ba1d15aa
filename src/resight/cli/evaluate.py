"""`resight eval` and `resight convert`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote, unquote

from typer import Argument, Option

from resight.cli.messages import say
from resight.errors import UsageError
from resight.evaluation.measures import DEFAULT_CUTOFFS, DEFAULT_MEASURES, DEPTH, Measure
from resight.output.text import counted, printable

if TYPE_CHECKING:
    from resight.evaluation.metrics import Figures
    from resight.evaluation.trec import Qrels, Rankings


def eval(
    qrels_file: Annotated[Path, Argument(metavar="QRELS", description="Relevance judgements, in TREC's format.")],
    run_files: Annotated[
        list[Path], Argument(metavar="RUN", description="TREC text or NIST's XML. Several are compared with the first.")
    ],
    measures: Annotated[
        list[Measure] | None,
        Option("--measure", metavar="NAME", description=f"Any of {', '.join(Measure)}. Can be repeated."),
    ] = None,
    cutoffs: Annotated[
        list[int] | None,
        Option("--at", ge=1, le=DEPTH, metavar="K", description="A rank for P, recall and success. Can be repeated."),
    ] = None,
    by_topic: Annotated[bool, Option("--by-topic", description="Print each topic's figures too.")] = False,
    pr_plot: Annotated[
        Path | None, Option(metavar="FILE", description="Draw precision against recall: .png, .jpg, .svg or .pdf.")
    ] = None,
    top_plot: Annotated[
        Path | None,
        Option(metavar="FILE", description="Draw the share of the relevant documents that is in the top x."),
    ] = None,
    collection_size: Annotated[
        int | None, Option(ge=1, metavar="N", description="Give that x as a percentage of N documents.")
    ] = None,
) -> None:
    """Score a run, or compare several: mAP, precision, recall and more."""
    from resight.evaluation import metrics
    from resight.evaluation.trec import read_qrels, read_run

    if collection_size and not top_plot:
        raise UsageError("--collection-size only scales the top-x curves: add --top-plot FILE, or leave it out")
    if pr_plot and pr_plot == top_plot:
        raise UsageError(f"both plots would be written to {pr_plot}: give each its own file")
    qrels, runs = read_qrels(qrels_file), [(str(path), read_run(path)) for path in run_files]
    if pr_plot or top_plot:
        _draw(qrels, dict(runs), pr_plot, top_plot, collection_size)
    ranks = sorted(set(cutoffs or DEFAULT_CUTOFFS))
    scored = [(name, metrics.evaluate(qrels, rankings, ranks, measures or DEFAULT_MEASURES)) for name, rankings in runs]
    for line in _comparison(scored, by_topic) if len(scored) > 1 else _as_trec_eval(scored[0][1], by_topic):
        print(line)
    for name, rankings in runs:
        for remark in _mismatches(qrels, rankings):
            say(f"{name}: {remark}" if len(runs) > 1 else remark)


def _draw(
    qrels: Qrels, runs: dict[str, Rankings], pr_plot: Path | None, top_plot: Path | None, size: int | None
) -> None:
    from resight.evaluation import curves
    from resight.output.files import check_destination
    from resight.output.plots import PLOT_SUFFIXES, write_plot

    for path in filter(None, (pr_plot, top_plot)):
        check_destination(path, PLOT_SUFFIXES)
    if pr_plot:
        write_plot(pr_plot, curves.precision_recall_plot(qrels, runs))
    if top_plot:
        write_plot(top_plot, curves.top_x_plot(qrels, runs, size))


def _as_trec_eval(figures: dict[str, Figures], by_topic: bool) -> Iterator[str]:
    from resight.evaluation.metrics import means

    for topic, row in [*(figures.items() if by_topic else ()), ("all", means(figures))]:
        for measure, value in row.items():
            yield _columns(measure, topic, value)


def _comparison(scored: list[tuple[str, dict[str, Figures]]], by_topic: bool) -> Iterator[str]:
    from resight.evaluation.comparison import p_value
    from resight.evaluation.metrics import means

    baseline = scored[0][1]
    blocks = [(topic, [figures[topic] for _, figures in scored]) for topic in (baseline if by_topic else ())]
    overall = [means(figures) for _, figures in scored]
    yield f"{'measure':<12}\ttopic\tvalue\tchange\tp\trun"
    for topic, rows in [*blocks, ("all", overall)]:
        for measure in rows[0]:
            for position, ((name, figures), row) in enumerate(zip(scored, rows, strict=True)):
                change = f"{row[measure] - rows[0][measure]:+z.4f}" if position else "-"
                p = f"{p_value(baseline, figures, measure):.4f}" if position and rows is overall else "-"
                yield f"{_columns(measure, topic, row[measure])}\t{change}\t{p}\t{printable(name)}"


def _columns(measure: str, topic: str, value: float) -> str:
    return f"{measure:<12}\t{printable(topic)}\t{value:.4f}"


def _mismatches(qrels: Qrels, rankings: Rankings) -> Iterator[str]:
    if missing := [topic for topic in qrels if topic not in rankings]:
        yield f"Scored 0 for {counted(len(missing), 'topic')} that the run lacks; the first is {missing[0]}."
    if unjudged := [topic for topic in rankings if topic not in qrels]:
        yield f"Left out {counted(len(unjudged), 'topic')} that the qrels lack; the first is {unjudged[0]}."
    judged = {document for grades in qrels.values() for document in grades}
    if rankings and all(map(judged.isdisjoint, rankings.values())):
        yield (
            f"No id of the run, such as {next(iter(rankings.values()))[0]}, is among those of the qrels, such as "
            f"{min(judged)}. Check which folder was indexed, the shot table, and `run --by`."
        )
    elif shots := [own for ids in rankings.values() for own in ids if _is_shot_of(own, judged)]:
        yield f"The run has shots, such as {unquote(shots[0])}, where the qrels judge their files: use `run --by file`."


def _is_shot_of(document: str, judged: set[str]) -> bool:
    return document not in judged and document.rpartition(quote("#"))[0] in judged


def convert(
    dataset: Annotated[str, Argument(metavar="oxford|holidays|ukbench", description="Which data set it is.")],
    folder: Annotated[Path, Argument(metavar="FOLDER", description="Where it was unpacked. Index this same folder.")],
    out: Annotated[Path, Option(metavar="DIR", description="Where to write the two files.")] = Path(),
    truth: Annotated[
        Path | None, Option(metavar="DIR", description="Oxford's ground truth, if it is not in the folder.")
    ] = None,
) -> None:
    """Make topics and qrels from Oxford Buildings, Holidays or UKBench."""
    from resight.evaluation import datasets

    count, published = len(datasets.convert(dataset, folder, out, truth)), datasets.TOPIC_COUNTS[dataset]
    say(f"Wrote {counted(count, 'topic')} to {out / dataset}.topics.json and {out / dataset}.qrels.")
    if count != published:
        say(f"The whole data set has {published:,} topics, so scores will not compare with published ones.")
