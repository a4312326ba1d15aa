"""The examples of three pages of the manual, on a few small pictures."""

import json
import re
import shlex

import pytest
from manual import DOCS
from store.archive import clip, draw

# So few pictures cannot train more.
SMALLER = {"20000": "100", "20_000": "100", "--rate 10": "--rate 5"}


def blocks(page, language):
    text = (DOCS / page).read_text("utf-8").partition("\n## Results")[0]
    for large, small in SMALLER.items():
        text = text.replace(large, small)
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture
def shell(command, tmp_path, decoded):
    """Runs a block of commands among the files that the pages name, and gives what each printed."""
    for folder in ("photos/collection", "training", "other-photos"):
        (tmp_path / folder).mkdir(parents=True)
        for seed in range(3):
            draw(seed).resize((120, 90)).save(tmp_path / folder / f"{seed}.png")
    draw(1).resize((120, 90)).save(tmp_path / "logo.jpg", quality=95)
    for topics in (tmp_path / "topics.json", tmp_path / "photos" / "logos.topics.json"):
        topics.write_text(json.dumps([{"id": 1, "examples": [{"image": str(tmp_path / "logo.jpg")}]}]))
    (tmp_path / "photos" / "logos.qrels").write_text("1 0 1.png 1\n")
    (tmp_path / "asymmetric.toml").write_text('score = "asymmetric"\n')

    def run(block):
        printed = []
        for line in block.splitlines():
            words, _, target = line.partition("#")[0].partition(">")
            outcome = command(*shlex.split(words)[1:])
            assert outcome.status == 0, (line, outcome.err)
            if target:
                (tmp_path / target.strip()).write_text(outcome.out)
            printed.append(outcome.out)
        return printed

    return run


def test_the_methods_page(shell, tmp_path):
    first, *others = blocks("methods.md", "sh")
    _, found, run = shell(first)
    assert "Found in 1 photo" in found and run.startswith("1 Q0 collection/1.png 1 ")
    assert "After: " in "".join(shell("".join(others)))

    [program], names = blocks("methods.md", "python"), {}
    exec(program, names)
    assert [hit.name for hit in names["hits"] if hit.verified] == ["collection/1.png"]

    [design] = blocks("methods.md", "toml")
    (tmp_path / "study.toml").write_text(design)
    assert shell("resight experiment study.toml")[0].count("| 1.000 |") >= 8


def test_the_first_commands_of_the_evaluation_page(shell, tmp_path):
    (tmp_path / "judgements.qrels").write_text("1 0 1.png 1\n")
    (tmp_path / "other.run").write_text("1 Q0 0.png 1 2 other\n1 Q0 1.png 2 1 other\n")
    *_, scores, comparison = shell("resight index training\n" + blocks("evaluation.md", "sh")[0])
    assert scores.split()[:3] == ["map", "all", "1.0000"] and "-0.5000" in comparison
    assert (tmp_path / "precision.png").exists()


def test_the_program_of_the_indexing_page(shell, tmp_path, capsys):
    clip(tmp_path / "footage" / "film.mp4", [4])
    (tmp_path / "footage" / "broken.jpg").write_bytes(b"not a picture")
    [program] = blocks("indexing.md", "python")
    exec(program, {})
    assert re.search(r"100%\n.*broken\.jpg ", capsys.readouterr().out)
