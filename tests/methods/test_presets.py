import csv
import json
import shutil
import sys

import numpy as np
import pytest
from PIL import Image
from store.archive import SIZE, clip, draw, photo

from resight import Example, Index, InputError, Method, UsageError
from resight.features.describer import Describer

PRESETS = {
    "bow": {"stored_assignment": "distance", "assignment": "rank"},
    "tree": {"levels": 2, "idf": "training", "rerank": "ldr"},
    "he": {"threshold": 24, "rerank": "phrases", "words": 100},
    "pairs": {"signatures": True, "score": "asymmetric", "threshold": 24, "rerank": "spatial"},
    "tree views": {"tilt": 40, "side": 120, "signatures": True, "score": "symmetric", "threshold": 22},
    "he product": {"code": "product", "threshold": 22, "words": 100, "assignment": "sparse"},
    "bow raw": {"descriptor": "chog", "raw": True, "matching": "kdtree"},
    "pairs raw": {"descriptor": "sift", "neighbours": 2, "raw": True, "matching": "exact"},
}


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    for seed in range(4):
        photo(folder / "collection" / "still life" / f"{seed}.png", seed)
    clip(folder / "collection" / "film.mp4", [4, 5])
    for seed in (1, 5, 9):
        draw(seed).crop((30, 20, 210, 160)).rotate(8, Image.Resampling.BICUBIC).save(folder / f"{seed}.png")
    for name, seeds in {"things": (1, 5), "absent": (9,)}.items():
        topics = [{"id": seed, "examples": [{"image": f"{seed}.png"}]} for seed in seeds]
        (folder / f"{name}.topics.json").write_text(json.dumps(topics))
    (folder / "things.qrels").write_text("1 0 still%20life/1.png 1\n5 0 film.mp4 1\n")
    return folder


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_trains_indexes_ranks_and_verifies(name, suite, tmp_path, decoded):
    method = Method.preset(name.split()[0], points=200, **PRESETS[name])
    Index.open(tmp_path / "index", create=True, method=method).add(suite / "collection")
    with Index.open(tmp_path / "index") as index:
        assert index.method == method and index.check() == []
        hits = index.search(suite / "5.png")
        assert (hits[0].id, hits[0].start, hits[0].end) == ("film.mp4#1", 1, 2)
        assert not any(hit.verified for hit in hits)
        with pytest.raises(UsageError, match="verification off"):
            index.search(suite / "5.png", None)
        for verification in ("ransac", "hough"):
            verifying = method.varied(verification=verification)
            [hit] = index.search(
                Example(suite / "collection/still life/2.png", box=(20, 10, 220, 170)), None, method=verifying
            )
            assert hit.name == "still life/2.png"
            np.testing.assert_allclose(hit.quad, [(20, 10), (220, 10), (220, 170), (20, 170)], atol=3)
            assert index.search(suite / "9.png", None, method=verifying) == []

        # Later files use the same words, and a removed file no longer counts in the idf.
        before = [(hit.id, hit.score) for hit in index.search(suite / "1.png")]
        index.add(photo(tmp_path / "new.png", 9))
        assert index.search(tmp_path / "new.png")[0].name == "new.png"
        assert [hit.name for hit in index.search(suite / "9.png", None, method=verifying)] == ["new.png"]
        index.remove(tmp_path / "new.png")
        assert [(hit.id, hit.score) for hit in index.search(suite / "1.png")] == before
        with pytest.raises(UsageError, match="made with points=200"):
            index.search(suite / "1.png", method=method.varied(points=100))


def test_the_commands_take_a_method_its_options_and_a_vocabulary(command, suite, tmp_path, decoded):
    (tmp_path / "he.toml").write_text('method = "he"\npoints = 150\nthreshold = 20\n')
    assert (
        command("vocab", "train", suite / "collection", "--options", "he.toml", "--words", 90, "--out", "words").status
        == 0
    )
    command("index", suite / "collection", "--method", "tree", "--vocabulary", "words").assert_refused(
        2, "trained for he"
    )
    command("index", suite / "collection", "--vocabulary", "words").assert_refused(1, "of the default method")
    command("index", suite / "collection", "--method", "he", "--dry-run").assert_refused(2, "--vocabulary")
    assert command("index", suite / "collection", "--options", "he.toml", "--vocabulary", "words").status == 0
    facts = json.loads(command("info", "--json").out)
    assert (facts["method"], facts["words"]) == ("he points=150 threshold=20", 90)
    assert command("index", suite / "collection", "--method", "he").status == 0
    command("index", suite / "collection", "--method", "bow").assert_refused(2, "keeps its method")

    ranked = command("search", suite / "1.png").out
    assert "1.png" in ranked.splitlines()[1] and "ot found" not in ranked
    assert "Found in 1 photo" in command("search", suite / "1.png", "--set", "verification=ransac").out
    strict, loose = (
        command("search", suite / "1.png", "--json", "--set", f"threshold={bits}").hits for bits in (10, 60)
    )
    assert strict[0]["score"] < loose[0]["score"]
    command("search", suite / "1.png", "--all").assert_refused(2, "verification=ransac")
    command("search", suite / "1.png", "--set", "words=5").assert_refused(2, "made with words=")


def test_a_tree_is_pruned_by_the_command_or_by_its_option(command, suite, tmp_path, decoded):
    photos, tree = suite / "collection" / "still life", ("--method", "tree", "--set", "points=200", "--set", "depth=3")
    assert command("vocab", "train", photos, *tree, "--set", "signatures=true", "--out", "whole").status == 0
    before, after = command("vocab", "prune", "whole", photos, "--rate", 7, "--out", "pruned").out.splitlines()
    words, rate, distortion = ([float(line.split()[place]) for line in (before, after)] for place in (1, 3, -1))
    assert words[1] < words[0] and rate[1] <= 7 < rate[0] and distortion[0] < distortion[1]
    for name, choice in {"given": ("--vocabulary", "pruned"), "trained": ("--set", "rate=7")}.items():
        assert command("index", photos, "--index", name, *tree, *choice).status == 0
        assert json.loads(command("info", "--index", name, "--json").out)["words"] == words[1]
        assert command("search", suite / "1.png", "--index", name, "--json").hits[0]["name"] == "1.png"

    command("vocab", "prune", "whole", photos, "--rate", 1, "--out", "no").assert_refused(2, "first level alone")
    command("vocab", "prune", "whole", photos, "--rate", 0, "--out", "no").assert_refused(2, "1 to 20")
    few = photo(tmp_path / "few" / "one.png", 1).parent
    command("vocab", "prune", "whole", few, "--rate", 7, "--out", "no").assert_refused(1, "too few to judge")
    assert command("vocab", "train", few, "--method", "bow", "--out", "flat").status == 0
    command("vocab", "prune", "flat", photos, "--rate", 7, "--out", "no").assert_refused(2, "only a tree")
    assert not (tmp_path / "no").exists()


def test_without_faiss_product_codes_say_how_to_get_it(command, suite, decoded, monkeypatch):
    monkeypatch.setitem(sys.modules, "faiss", None)
    outcome = command("index", suite / "collection", "--method", "he", "--set", "code=product")
    assert (outcome.status, decoded) == (1, []) and outcome.err.endswith('pip install "resight[faiss]"\n')


def test_the_same_files_train_the_same_vocabulary_wherever_they_lie(suite, tmp_path, decoded):
    shutil.copytree(suite / "collection", tmp_path / "copy")
    for name, folder in {"first": suite / "collection", "second": tmp_path / "copy"}.items():
        Index.open(tmp_path / name, create=True, method=Method.preset("he", points=60)).add(folder)
    assert (tmp_path / "first/vocabulary.columns").read_bytes() == (tmp_path / "second/vocabulary.columns").read_bytes()


def test_an_index_that_could_not_train_trains_later(command, suite, tmp_path, decoded):
    (tmp_path / "broken.jpg").write_bytes(b"not a picture")
    assert "no vocabulary can be trained" in command("index", "broken.jpg", "--method", "bow", "--set", "points=60").err
    command("search", suite / "1.png").assert_refused(1, "holds no files yet")
    assert command("check").status == command("index", suite / "collection").status == 0
    assert command("search", suite / "1.png", "--json").hits[0]["name"] == "still life/1.png"


def test_the_remedies_for_a_failed_training_are_accepted(command, suite, decoded):
    photos, few = suite / "collection" / "still life", ("--set", "points=60")
    assert command("vocab", "train", photos, "--method", "he", *few, "--words", 30, "--out", "words").status == 0
    remedies = {
        "he points=60": ("--method", "he", *few, "--vocabulary", "words"),
        "he points=60 words=40": ("--set", "words=40"),
        "default": ("--method", "default", "--detail", "high"),
    }
    for method, remedy in remedies.items():
        where = ("--index", method)
        assert "too few" in command("index", photos, *where, "--method", "he", *few, "--set", "words=9000").err
        assert command("index", photos / "1.png", *where, *remedy).status == command("check", *where).status == 0
        assert json.loads(command("info", *where, "--json").out)["method"] == method
        # One picture gives no idf, and is found all the same.
        assert command("search", suite / "1.png", *where, "--json").hits[0]["name"] == "1.png"


def test_a_preset_adds_up_the_scores_of_several_examples(command, suite, tmp_path, decoded):
    command("index", suite / "collection" / "still life", "--method", "bow", "--set", "points=60")
    views = [{"image": str(suite / name)} for name in ("1.png", "9.png")]
    topics = [{"id": 1, "examples": views}, *({"id": at, "examples": [view]} for at, view in enumerate(views, 2))]
    (tmp_path / "topics.json").write_text(json.dumps(topics))

    def scores(*options):
        answers = map(json.loads, command("run", "topics.json", "--format", "jsonl", *options).out.splitlines())
        return [sum(np.exp(hit["score"]) for hit in answer["hits"]) for answer in answers]

    both, *each = scores()
    assert both == pytest.approx(sum(each), 1e-3)
    assert scores("--set", "fusion=pooled")[0] == scores("--fusion", "pooled")[0] < both


def test_the_default_method_takes_the_papers_rerankers_and_verifiers(index, suite, decoded):
    index.add(suite / "collection" / "still life")
    for options in ({"rerank": "ldr", "verification": "ransac"}, {"rerank": "spatial", "verification": "hough"}):
        assert [
            hit.name for hit in index.search(suite / "1.png", None, method=Method.preset("default", **options))
        ] == ["1.png"]
    assert not index.search(suite / "1.png", method=index.method.varied(verification="off"))[0].verified


def test_given_shots_are_remembered_and_replaced(index, tmp_path, decoded):
    film = clip(tmp_path / "media" / "film.mp4", [4, 5])
    photo(tmp_path / "media" / "film.png", 0)
    second = photo(tmp_path / "second.png", 5)
    index.add(film.parent)
    index.add(film.parent, shots={"film": [(0, 0.8, "a"), (1.3, 1.4, "one-frame"), (7, 8, "past-the-end")]})
    assert [(hit.id, hit.time, hit.start, hit.end) for hit in index.search(second, None)] == [
        ("one-frame", 1.3, 1.3, 1.4)
    ]
    decoded.clear()
    (film.parent / "moved").mkdir()
    film.rename(film.parent / "moved" / "film.mp4")
    assert index.add(film.parent).moved == 1 and decoded == []
    index.add(film.parent, shots={"film": [(0, 2, "whole")]})
    assert [hit.id for hit in index.search(second, None)] == ["whole"]
    assert index.add(clip(film.parent / "other.mp4", [6])).unlisted == [film.parent / "other.mp4"]


def test_a_shot_table_that_fits_no_video_or_two_is_refused(command, index, tmp_path, decoded):
    clip(tmp_path / "media" / "film.mp4", [4])
    (tmp_path / "shots.txt").write_text("movie 0 1 shot1_1\n")
    command("index", "media", "--shots", "shots.txt").assert_refused(1, "movie")
    clip(tmp_path / "media" / "sub" / "film.mp4", [5])
    (tmp_path / "shots.txt").write_text("film 0 1 shot1_1\n")
    command("index", "media", "--shots", "shots.txt").assert_refused(1, "both", "sub")
    assert command("index", "media").status == 0


@pytest.mark.skipif(sys.platform == "win32", reason="links need privileges")
def test_a_suite_may_be_made_of_links_and_must_judge_its_own_files(command, suite, tmp_path, decoded):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere" / "linked").symlink_to(suite / "collection" / "still life")
    (tmp_path / "collection").symlink_to(tmp_path / "elsewhere")
    topics = [{"id": seed, "examples": [{"image": f"elsewhere/linked/{seed}.png"}]} for seed in (1, 2)]
    (tmp_path / "own.topics.json").write_text(json.dumps(topics))
    (tmp_path / "study.toml").write_text('suite = "."\nmethod = "bow"\npoints = 60\n[whole]\n[part]\nshare = 0.7')
    for judgement, reason in {"1 0 1.png 1": "such as linked/0.png", "01 0 linked/1.png 1": "none of that set"}.items():
        (tmp_path / "own.qrels").write_text(judgement)
        command("experiment", "study.toml").assert_refused(1, "own.qrels", reason)
    # The topic that is not judged does not count, in a part either.
    (tmp_path / "own.qrels").write_text("1 0 linked/1.png 1")
    assert command("experiment", "study.toml").out.count("| bow points=60 | 1.000 |") == 2


def test_an_experiment_extracts_features_once_resumes_and_reports(command, suite, tmp_path, decoded, monkeypatch):
    extracted, extract = [], Describer.features
    monkeypatch.setattr(Describer, "features", lambda *given: extracted.append(given[1].shape) or extract(*given))
    design = f'suite = "{suite.as_posix()}"\npoints = 120\n[sizes]\nmethod = ["bow", "he"]\nwords = [40, 80]\n'
    (tmp_path / "study.toml").write_text(design)
    first = command("experiment", "study.toml")
    # Four photos, four frames and two examples.
    assert (first.status, len(extracted), first.err.count("Indexing")) == (0, 10, 4)

    (tmp_path / "study.toml").write_text(
        design + '[checks]\nmethod = "he"\nwords = 80\nthreshold = 20\nverification = ["off", "ransac"]'
    )
    second = command("experiment", "study.toml")
    assert second.out.startswith(first.out) and (second.err.count("Indexing"), second.err.count("Searching")) == (0, 2)
    with (tmp_path / "study.results" / "results.csv").open(encoding="utf-8-sig") as file:
        *_, last = rows = list(csv.DictReader(file))
    assert [row["words"] for row in rows] == ["40", "80", "40", "80", "80", "80"]
    assert (last["grid"], last["mAP"], last["found precision"], last["false alarms"]) == (
        "checks",
        "1.000",
        "1.000",
        "0",
    )
    assert all(Image.open(tmp_path / "study.results" / f"{name}.png").width > SIZE[0] for name in ("sizes", "checks"))

    shutil.rmtree(tmp_path / "study.results" / "work")
    (tmp_path / "study.toml").write_text(f'suite = "{suite.as_posix()}"\nmethod = "bow"\npoints = 30')
    assert command("experiment", "study.toml").status == 0

    (tmp_path / "study.toml").write_text('suite = "data\\test"')
    command("experiment", "study.toml").assert_refused(1, "backslash")
    (tmp_path / "study.toml").write_text(design + 'share = "0.5"')
    command("experiment", "study.toml").assert_refused(1, "share cannot be '0.5'")
    (tmp_path / "study.toml").write_text(design + "depth = 3")
    command("experiment", "study.toml").assert_refused(1, "grid sizes", "depth")
    (tmp_path / "study.toml").write_text(design)
    command("experiment", "study.toml", "--out", suite).assert_refused(2, "other things")


def test_python_can_try_a_failed_training_again_with_other_options(suite, tmp_path, decoded):
    photos, fewer = suite / "collection" / "still life", Method.preset("he", points=60, words=30)
    with pytest.raises(InputError, match="too few"):
        Index.open(tmp_path / "index", create=True, method=fewer.varied(words=9000)).add(photos)
    assert Index.estimate(tmp_path / "index", photos / "1.png", method="default").files == 1
    with Index.open(tmp_path / "index", create=True, method=fewer) as index:
        assert index.add(photos).is_complete and (index.method, index.info().words) == (fewer, 30)
    with pytest.raises(UsageError, match="keeps its method"):
        Index.open(tmp_path / "index", create=True, method="default")
