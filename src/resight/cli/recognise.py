"""`resight recognize`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from resight.cli.examples import examples_from
from resight.cli.messages import announce_compiling, say
from resight.cli.options import (
    DEFAULT_INDEX,
    BoxOption,
    IndexOption,
    LabelsOption,
    MaskOption,
    NoDeepOption,
    TimeOption,
)
from resight.cores import every_core
from resight.errors import ExampleError, MediaError, ResightError
from resight.example import Example
from resight.options import Classifier
from resight.output.text import printable


def recognize(
    images: Annotated[list[Path], Argument(metavar="PHOTO", description="Views of one object, or a video of it.")],
    boxes: BoxOption = None,
    masks: MaskOption = None,
    times: TimeOption = None,
    index: IndexOption = DEFAULT_INDEX,
    labels: LabelsOption = None,
    classifier: Annotated[
        Classifier, Option(description="svm is for categories, and always names one.")
    ] = Classifier.VOTES,
    no_deep: NoDeepOption = False,
    each: Annotated[bool, Option("--each", description="The photos show different things: name each.")] = False,
    as_json: Annotated[bool, Option("--json", description="Print each answer as a line of JSON.")] = False,
) -> None:
    """Name the object in a photo from a catalogue, or say "unknown"."""
    examples = examples_from(images, boxes, masks, times)

    from resight.index import Index
    from resight.recognition.recogniser import Recogniser, Recognition
    from resight.recognition.tables import answer, recognition_record

    questions = [[example] for example in examples] if each else [examples]

    def ask(views: list[Example]) -> Recognition | ResightError:
        try:
            return recogniser.recognise(views)
        except (ExampleError, MediaError) as error:
            return error

    has_failed = False
    with Index.open(index) as opened, every_core() as pool:
        announce_compiling()
        recogniser = Recogniser(opened, labels, classifier, deep=not no_deep)
        for views, outcome in zip(questions, pool.map(ask, questions), strict=True):
            if isinstance(outcome, ResightError):
                say(f"error: {outcome}")
                has_failed = True
            elif as_json:
                record = {"examples": [view.name for view in views]} | recognition_record(outcome)
                print(json.dumps(record), flush=True)
            else:
                print(f"{printable(views[0].name)}: {answer(outcome)}" if each else answer(outcome), flush=True)
    if has_failed:
        raise Exit(1)
