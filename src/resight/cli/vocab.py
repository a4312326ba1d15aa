"""`resight vocab train` and `prune`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from resight.cli.messages import announce_compiling, messages, say
from resight.cli.options import (
    MethodOption,
    OptionsFileOption,
    SetOption,
)
from resight.errors import InputError, UsageError
from resight.method import Method, read_options
from resight.options import Detail
from resight.output.text import counted

if TYPE_CHECKING:
    from resight.indexing.survey import Job
    from resight.indexing.walking import Found
    from resight.vocabulary.codebook import Codebook
    from resight.vocabulary.tree import Vocabulary


def train(
    folder: Annotated[Path, Argument(metavar="FOLDER", description="Photos like those that you will search.")],
    out: Annotated[Path, Option(metavar="FILE", description="Where to write the vocabulary.")],
    words: Annotated[
        int | None,
        Option(metavar="N", description="The number of visual words: for the default method a power of two."),
    ] = None,
    seed: Annotated[
        int, Option(ge=0, metavar="N", description="The same seed and photos give the same vocabulary.")
    ] = 0,
    method: MethodOption = None,
    assignments: SetOption = None,
    options_file: OptionsFileOption = None,
) -> None:
    """Train a vocabulary for `resight index --vocabulary`."""
    from resight.output.files import check_destination, write_file

    options = read_options(options_file, assignments)
    named_in_file = options.pop("method", "default")
    chosen = Method.preset(method or named_in_file, **options)
    check_destination(out)
    files = _photos(folder, out)
    announce_compiling()
    with messages().status("Training"):
        vocabulary = _trained(files, chosen, words, seed)
    write_file(out, vocabulary.to_bytes())
    say(f"Wrote {counted(vocabulary.word_count, 'word')} to {out}")


def prune(
    vocabulary: Annotated[Path, Argument(metavar="VOCABULARY", description="One that was trained with --method tree.")],
    folder: Annotated[Path, Argument(metavar="FOLDER", description="Photos like those that you will search.")],
    rate: Annotated[float, Option(metavar="BITS", description="The most entropy of a feature's word.")],
    out: Annotated[Path, Option(metavar="FILE", description="Where to write the pruned vocabulary.")],
) -> None:
    """Prune a vocabulary tree to a rate, with the least distortion."""
    from resight.indexing.training import prune_on
    from resight.output.files import check_destination, write_file
    from resight.text_files import read_bytes
    from resight.vocabulary.codebook import Codebook

    check_destination(out)
    whole = Codebook.from_bytes(read_bytes(vocabulary), str(vocabulary))
    if whole.method.name != "tree":
        raise UsageError(f"{vocabulary} is flat, and only a tree can be pruned: train one with --method tree")
    if not rate:
        raise UsageError("--rate cannot be 0: give a number from 1 to 20")
    files = _photos(folder, out)
    announce_compiling()
    with messages().status("Pruning"):
        pruned, *qualities = prune_on(_jobs(files), whole, rate)
    write_file(out, pruned.to_bytes())
    for label, codebook, quality in zip(("Before", "After"), (whole, pruned), qualities, strict=True):
        words = counted(codebook.word_count, "word")
        print(f"{label}: {words}, {quality.rate:.2f} bits for each feature, distortion {quality.distortion:.4f}")
    say(f"Wrote {counted(pruned.word_count, 'word')} to {out}")


def _photos(folder: Path, out: Path) -> list[Found]:
    from resight.indexing.walking import walk
    from resight.media.sniffing import is_media

    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder: name a folder of photos")
    files = [found for found in walk([folder.resolve()], out) if is_media(found.path)]
    if not files:
        raise InputError(f"{folder} holds no photos: name a folder that does")
    return files


def _trained(files: list[Found], method: Method, words: int | None, seed: int) -> Vocabulary | Codebook:
    if method.is_default:
        from resight.vocabulary.training import MAX_WORDS, train_vocabulary

        return train_vocabulary(
            [Path(file.path) for file in files], words=MAX_WORDS if words is None else words, seed=seed
        )
    from resight.indexing.training import train_on

    method = method.varied(words=method.words if words is None else words, seed=seed or method.seed)
    return train_on(_jobs(files), method, Detail.NORMAL)


def _jobs(files: list[Found]) -> list[Job]:
    from resight.indexing.survey import Job

    return [Job(file, file.name, file.name) for file in files]
