import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

pytest.importorskip("pytrec_eval", reason="trec_eval has no wheel for this processor")

QRELS = "a 0 one 1\na 0 junk -1\na 0 wrong 0\na 0 café.jpg 2\na 0 missed 1\nb 0 one 1\n"
RUN = "a Q0 junk 1 9 t\na Q0 one 2 8 t\na Q0 wrong 3 7 t\na Q0 caf%C3%A9.jpg 4 6 t\nc Q0 one 1 1 t\n"


@pytest.fixture
def evaluate(command):
    def run(qrels, run, *options, encoding="utf-8"):
        Path("qrels").write_bytes(qrels.encode(encoding))
        Path("run").write_bytes(run.encode(encoding))
        return command("eval", "qrels", "run", *options)

    return run


def figures(text):
    return {(measure, topic): value for measure, topic, value in map(str.split, text.splitlines())}


def test_worked_example(evaluate):
    outcome = evaluate(QRELS, RUN, "--by-topic", "--at", 2)
    assert figures(outcome.out) == {
        ("map", "a"): "0.5556",  # (1/1 + 2/3) / 3
        ("P_2", "a"): "0.5000",
        ("recall_2", "a"): "0.3333",
        ("map", "b"): "0.0000",
        ("P_2", "b"): "0.0000",
        ("recall_2", "b"): "0.0000",
        ("map", "all"): "0.2778",
        ("P_2", "all"): "0.2500",
        ("recall_2", "all"): "0.1667",
    }
    assert "1 topic that the run lacks; the first is b" in outcome.err
    assert "1 topic that the qrels lack; the first is c" in outcome.err


def test_equals_trec_eval_on_its_test_case(command, shared_data):
    case = shared_data / "trecvid" / "trec_eval"
    cutoffs = [f"--at={k}" for k in (5, 10, 15, 20, 30, 100, 200, 500, 1000)]
    arguments = ["eval", case / "qrels.test", case / "results.test", "--by-topic"]
    ours = figures(command(*arguments, *cutoffs).out)
    ours |= figures(command(*arguments, "--measure=success", "--at=1", "--at=5", "--at=10").out)
    assert len(ours) == 4 * 22
    assert ours.items() <= figures((case / "out.test.aq").read_text()).items()


@pytest.mark.parametrize("seed", range(3))
def test_equals_the_independent_scorer_with_junk_ties_repeats_and_long_runs(evaluate, shared_data, seed):
    draw = random.Random(seed)
    qrels = "".join(
        f"{t} 0 d{d} {draw.choice([-1, 0, 1, 2])}\n" for t in range(4) for d in draw.sample(range(1500), 900)
    )
    run = "".join(f"{t} Q0 d{draw.randrange(1500)} 0 {draw.randrange(50)} x\n" for t in range(3) for _ in range(4000))
    ours = figures(evaluate(qrels, run).out)["map", "all"]
    scorer = [sys.executable, shared_data.parent / "tools" / "score.py", "qrels", "run"]
    assert ours == subprocess.run(scorer, capture_output=True, text=True, check=True).stdout.strip()


@pytest.mark.parametrize(
    ("respell", "encoding"),
    [
        (lambda text: text.replace("\n", "\r\n"), "utf-8-sig"),
        (lambda text: text.replace("\n", "\r\n"), "utf-16"),
        (lambda text: re.sub(r"\S+", r'"\g<0>"', text), "utf-8"),
        (lambda text: text.replace("é", "e\u0301"), "utf-8"),
        (lambda text: text.replace("%C3%A9", "e%CC%81"), "utf-8"),
        (lambda text: text.replace("\n", "\r").replace(" ", "\t"), "utf-8"),
        (lambda text: "# a note\n\n" + text.replace(" ", " \u00a0").replace("\n", " \n\ufeff\n").rstrip(), "utf-8"),
    ],
)
def test_files_as_people_save_them(evaluate, respell, encoding):
    assert figures(evaluate(respell(QRELS), respell(RUN), encoding=encoding).out)["map", "all"] == "0.2778"


def test_an_empty_run_scores_zero(evaluate):
    assert set(figures(evaluate(QRELS, "").out).values()) == {"0.0000"}


@pytest.mark.parametrize(
    ("qrels", "run", "words"),
    [
        (RUN, QRELS, ["qrels, line 1", "expected 4 columns, not 6"]),
        (QRELS + "b 0 my photo.jpg 1", RUN, ["qrels, line 7", "%20"]),
        (QRELS + "b 0 one 0", RUN, ["qrels, line 7", "another grade"]),
        (QRELS + "b 0 two 0.5", RUN, ["qrels, line 7", "whole number"]),
        (QRELS + "b 0 two\0 1", RUN, ["qrels, line 7", "invisible"]),
        ("topic iteration document grade\n" + QRELS, RUN, ["qrels, line 1", "heading"]),
        ("\n", RUN, ["no judgements"]),
        (QRELS, RUN + "a Q0 two 5 0,5 t", ["run, line 6", "0,5"]),
        (QRELS, RUN + "a Q0 two 5 nan t", ["run, line 6", "nan"]),
    ],
)
def test_refusals_name_the_line_and_the_cause(evaluate, qrels, run, words):
    evaluate(qrels, run).assert_refused(1, *words)


def test_unreadable_files(evaluate, command):
    evaluate(QRELS, RUN, encoding="cp1252").assert_refused(1, "qrels, line 4", "UTF-8")
    command("eval", "nowhere", "run").assert_refused(1, "nowhere", "check the path")


def test_worked_example_of_the_photo_benchmarks_measures(evaluate):
    outcome = evaluate(QRELS, RUN, "--by-topic", "--measure", "oxford_map", "--measure", "top4")
    assert figures(outcome.out) == {
        ("oxford_map", "a"): "0.5278",  # ((1 + 1) / 2 + (1/2 + 2/3) / 2) / 3
        ("top4", "a"): "2.0000",
        ("oxford_map", "b"): "0.0000",
        ("top4", "b"): "0.0000",
        ("oxford_map", "all"): "0.2639",
        ("top4", "all"): "1.0000",
    }


def test_ids_of_another_kind_are_pointed_out(evaluate):
    assert "such as one%231, is among" in evaluate(QRELS, "a Q0 one#1 1 1 t").err
    assert "among" not in evaluate(QRELS, RUN).err


def test_runs_are_compared_with_the_first(evaluate, command):
    def run(first, second):
        return "".join(f"{topic} Q0 {first} 1 2 t\n{topic} Q0 {second} 2 1 t\n" for topic in range(6))

    evaluate("".join(f"{topic} 0 right 1\n" for topic in range(6)), run("wrong", "right"))
    Path("better").write_text(run("right", "wrong"))
    lines = command("eval", "qrels", "run", "better", "run", "--measure", "map", "--by-topic").out.splitlines()
    assert len(lines) == 1 + 7 * 3
    assert [line.split() for line in (lines[0], lines[2], *lines[-3:])] == [
        ["measure", "topic", "value", "change", "p", "run"],
        ["map", "0", "1.0000", "+0.5000", "-", "better"],
        ["map", "all", "0.5000", "-", "-", "run"],
        ["map", "all", "1.0000", "+0.5000", "0.0312", "better"],  # 2 of the 64 ways to swap
        ["map", "all", "0.5000", "+0.0000", "1.0000", "run"],
    ]


def test_plots_show_any_name_and_replace_only_plots(evaluate, command):
    evaluate(QRELS, RUN)
    name = "_a$^$.run"
    Path(name).write_text(RUN)
    plots = ["--pr-plot", "pr.png", "--top-plot", "top.svg", "--collection-size", 50]
    for _ in range(2):
        assert command("eval", "qrels", "run", name, *plots).status == 0
    assert Image.open("pr.png").size == (1050, 675)
    assert name in Path("top.svg").read_text("utf-8")
    Image.new("L", (8, 8)).save("photo.png")
    evaluate(QRELS, RUN, "--pr-plot", "photo.png").assert_refused(2, "did not write")
    evaluate(QRELS, RUN, "--top-plot", "run").assert_refused(2, ".svg")
    evaluate(QRELS, RUN, "--top-plot", "a.png", "--pr-plot", "a.png").assert_refused(2, "its own file")
    evaluate(QRELS, RUN, "--collection-size", 5).assert_refused(2, "--top-plot")
