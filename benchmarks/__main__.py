"""Measure Resight and its peers, and rewrite the tables of the docs."""

import argparse
import compileall
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import resight
from benchmarks import report
from benchmarks.places import DATA
from benchmarks.sections import (
    confidence,
    duplicates,
    fusion,
    inputs,
    interfaces,
    large,
    lettering,
    methods,
    motion,
    packets,
    peers,
    recognition,
    scaling,
    serving,
    stages,
    suites,
    vocabularies,
    watching_speed,
)
from benchmarks.suite import VIDEO
from benchmarks.timing import RESIGHT, run, timed

DEFAULT_SHARE = 0.15


class Section(NamedTuple):
    measure: Callable[..., str]
    takes_share: bool = False
    # Those whose versions matter to this section only.
    libraries: tuple[str, ...] = ()


SECTIONS = {
    "packets": Section(packets.measure),
    "motion": Section(motion.measure),
    "suites": Section(suites.measure),
    "peers": Section(peers.measure, takes_share=True, libraries=("pycolmap", "asmk", "faiss-cpu")),
    "large": Section(large.measure),
    "confidence": Section(confidence.measure),
    "lettering": Section(lettering.measure),
    "inputs": Section(inputs.measure, libraries=("pillow-heif",)),
    "cold": Section(inputs.measure_cold),
    "stages": Section(stages.measure, takes_share=True, libraries=("py-spy",)),
    "interfaces": Section(interfaces.measure),
    "scaling": Section(scaling.measure),
    "methods": Section(methods.measure, libraries=("scipy", "faiss-cpu")),
    "pair-tables": Section(methods.measure_pair_tables),
    "vocabularies": Section(vocabularies.measure),
    "several-views": Section(fusion.measure_views),
    "feedback": Section(fusion.measure_feedback),
    "deep": Section(fusion.measure_deep, libraries=("torch", "transformers")),
    "deep-feedback": Section(fusion.measure_deep_feedback, libraries=("torch", "transformers")),
    "views": Section(recognition.measure_views),
    "recognition": Section(recognition.measure_recognition, libraries=("scikit-learn",)),
    "watch": Section(recognition.measure_watch),
    "watching-speed": Section(watching_speed.measure),
    "report": Section(recognition.measure_report),
    "duplicates": Section(duplicates.measure),
    "serving": Section(serving.measure, libraries=("fastapi", "uvicorn")),
}


def main() -> None:
    arguments = _parse_arguments()
    _warm_up()
    for name in arguments.sections or SECTIONS:
        section, command = SECTIONS[name], f"python -m benchmarks {name}"
        if section.takes_share:
            measured, command = timed(section.measure, arguments.share), f"{command} --share {arguments.share:g}"
        else:
            measured = timed(section.measure)
        text = f"{measured.result}\n\n{report.provenance(command, section.libraries)}"
        print(f"{text}\n\n{name} took {measured.wall:.0f} s.\n", flush=True)
        if not arguments.print_only:
            report.rewrite(name, text)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} (default: all)")
    parser.add_argument(
        "--share",
        type=float,
        default=DEFAULT_SHARE,
        help="the part of each suite that `peers` and `stages` use, up to 1 (default: %(default)s)",
    )
    parser.add_argument("--print-only", action="store_true", help="leave the docs as they are")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]}; choose from {', '.join(SECTIONS)}")
    if not 0 < arguments.share <= 1:
        parser.error("--share must be above 0 and at most 1")
    if not DATA.is_dir():
        sys.exit(f"The benchmark reads its data from {DATA}, which is missing.")
    return arguments


def _warm_up() -> None:
    """Compile bytecode, as an install does, and the kernels, so that only `cold` pays for them."""
    compileall.compile_dir(Path(resight.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        index = ["--index", f"{scratch}/index"]
        run(RESIGHT, "index", inputs.PHOTO, VIDEO.collection / VIDEO.names()[0], *index)
        run(RESIGHT, "search", inputs.SNAPSHOT, *index)
        masked = VIDEO.topics("planted")[0]["examples"][0]
        run(RESIGHT, "search", VIDEO.folder / masked["image"], "--mask", VIDEO.folder / masked["mask"], *index)


if __name__ == "__main__":
    main()
