"""Decoding in a child process, so that a file that crashes or hangs a codec costs only itself."""

from collections.abc import Callable, Generator
from dataclasses import replace
from pathlib import Path
from typing import Self, cast

from resight.errors import MediaError
from resight.example import StrPath
from resight.media.child import Child
from resight.media.messages import Conversion, Converted, Failure, Reading
from resight.media.sampling import Facts, PassingError, Plan, Sample, Tally
from resight.timecodes import clock

# A child that gets nowhere for this long is taken to hang.
PATIENCE_SECONDS = 60.0


class Decoder:
    """Reads one file at a time. Only `close` may be called from a second thread."""

    def __init__(self, patience: float = PATIENCE_SECONDS) -> None:
        self._patience = patience
        self._child: Child | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def pid(self) -> int | None:
        """The child process, which the first read starts."""
        return self._child.process.pid if self._child else None

    def close(self) -> None:
        child, self._child = self._child, None
        if child:
            child.stop()

    def read(self, path: StrPath, plan: Plan) -> Generator[Sample | Facts]:
        """The file's samples in order, then its facts.

        Raises MediaError if nothing can be read. Its message is the reason alone, without the file's name.
        """
        child = self._ask(Reading(str(Path(path).absolute()), plan))
        tally = Tally(plan.shots)
        while isinstance(answer := child.answer(self._patience), Sample):
            tally.add(answer)
            yield answer
        if not isinstance(answer, Failure):
            yield cast(Facts, answer)
        elif tally:
            damage = f"it was read up to {clock(tally.time)}, then {answer.reason}"
            yield replace(tally.facts(tally.time), damage=damage, may_pass=answer.may_pass)
        else:
            raise (PassingError if answer.may_pass else MediaError)(answer.reason)

    def convert(self, write: Callable[..., None], source: Path, *arguments: object) -> None:
        """Have the child call a module's function. What that raises is raised here."""
        answer = self._ask(Conversion(write, (source, *arguments))).answer(self._patience)
        if isinstance(answer, Failure):
            raise MediaError(f"{source}: {answer.reason}")
        if error := cast(Converted, answer).error:
            raise error

    def _ask(self, request: Reading | Conversion) -> Child:
        if self._child is None or self._child.is_busy or self._child.process.poll() is not None:
            self.close()
            self._child = Child()
        self._child.ask(request)
        return self._child
