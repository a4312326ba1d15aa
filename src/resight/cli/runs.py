"""`resight run`."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from resight.cli.messages import announce_compiling, say
from resight.cli.options import (
    DEFAULT_INDEX,
    DEFAULT_TOP,
    ByOption,
    ClusterOption,
    ExamplesOption,
    FusionOption,
    IndexOption,
    NoDeepOption,
    OptionsFileOption,
    SetOption,
)
from resight.errors import InputError, UsageError
from resight.options import Grouping
from resight.output.text import counted

if TYPE_CHECKING:
    from resight.evaluation.runs import Answer


class RunFormat(StrEnum):
    TREC = "trec"
    JSONL = "jsonl"
    XML = "xml"


def run(
    topics_file: Annotated[
        Path,
        Argument(metavar="TOPICS", description='A JSON list of {"id": ..., "examples": [...]}, or TRECVID\'s XML.'),
    ],
    index: IndexOption = DEFAULT_INDEX,
    top: Annotated[int, Option(ge=1, metavar="N", description="At most N hits for each topic.")] = DEFAULT_TOP,
    by: ByOption = Grouping.SHOT,
    run_format: Annotated[
        RunFormat, Option("--format", description="TREC text, JSON lines or NIST's XML.")
    ] = RunFormat.TREC,
    tag: Annotated[str, Option(metavar="WORD", description="The name of the run.")] = "resight",
    examples: ExamplesOption = None,
    fusion: FusionOption = None,
    no_deep: NoDeepOption = False,
    assignments: SetOption = None,
    options_file: OptionsFileOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Answer every topic of a topics file."""
    from resight.evaluation import runs
    from resight.evaluation.topics import read_topics
    from resight.index import Index
    from resight.method import read_options

    if tag.split() != [tag] or not tag.isprintable():
        raise UsageError(f"--tag {tag!r} is not one word: leave out the spaces")
    topics = read_topics(topics_file, examples)
    if run_format is RunFormat.TREC and (spaced := [topic.id for topic in topics if " " in str(topic.id)]):
        raise InputError(f"{topics_file}: a TREC run cannot hold the id {spaced[0]!r}; take out its spaces")
    write = {
        RunFormat.TREC: partial(runs.trec_run, tag=tag),
        RunFormat.JSONL: partial(runs.jsonl_run),
        RunFormat.XML: partial(runs.xml_run, tag=tag, most_examples=max(len(topic.examples) for topic in topics)),
    }[run_format]
    failed: list[Answer] = []
    with Index.open(index, cluster=cluster) as opened:
        method = opened.method.varied(**read_options(options_file, assignments))
        opened.method.require_same_index(method)
        if conditions := [topic.condition for topic in topics if topic.condition]:
            say(
                f"Only the person is searched for in {counted(len(conditions), 'topic')}, as a region like any other. "
                f"Places and actions, such as {conditions[0]}, are not."
            )
        announce_compiling()
        search = partial(opened.search, top=top, by=by, method=method, fusion=fusion, deep=not no_deep)
        with closing(runs.answer_topics(topics, search)) as answers:
            sys.stdout.writelines(write(_reporting_failures(answers, failed)))
    if failed:
        raise Exit(1)


def _reporting_failures(answers: Iterable[Answer], failed: list[Answer]) -> Iterator[Answer]:
    for answer in answers:
        if answer.error is not None:
            failed.append(answer)
            say(f"error: topic {answer.topic.id}: {answer.error}")
        yield answer
