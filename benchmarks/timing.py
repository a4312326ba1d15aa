"""Processor time of calls and of commands."""

import os
import subprocess
import sysconfig
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

SCRIPTS = Path(sysconfig.get_path("scripts"))
RESIGHT = SCRIPTS / "resight"


@dataclass(frozen=True)
class Timed[Result]:
    result: Result
    # Seconds, of this process and of the children that it has waited for.
    processor: float
    wall: float


def timed[Result](call: Callable[..., Result], *arguments: object) -> Timed[Result]:
    processor, wall = _processor_seconds(), time.perf_counter()
    result = call(*arguments)
    return Timed(result, _processor_seconds() - processor, time.perf_counter() - wall)


def run(*command: object, environment: Mapping[str, str] | None = None) -> str:
    """The output of a command, which must succeed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, env={**os.environ, **(environment or {})})
    if done.returncode:
        raise SystemExit(f"{' '.join(words)} ended with status {done.returncode}:\n{done.stderr}")
    return done.stdout


def _processor_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system
