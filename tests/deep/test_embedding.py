"""Giving an index learned vectors, and searching with them. A tiny model stands in, except in the last test."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from manual import blocks, commands
from PIL import Image, ImageDraw, ImageFilter
from server.serving import serving

from resight import Example, ExampleError, Feedback, Index, InputError, Scope, UsageError
from resight.arrays import unit
from resight.deep import resemblance
from resight.deep.embeddings import cosines
from resight.deep.graph import load_graph
from resight.deep.models import Model
from resight.deep.vectors import Look, Tokens, pack_vectors
from resight.indexing import embedding
from resight.media.stills import read_rgb
from resight.server.running import warm_up


def vectors_of(index):
    """By each passage's tiebreak, which is the same in any index."""
    snapshot = index.searcher().snapshot
    passages = [passage for segment in snapshot.segments for passage in segment.unpack()]
    return {key: own.embedding.view(np.int8) for key, own in zip(snapshot.tiebreak.tolist(), passages, strict=True)}


def lacking(index):
    return sum(not len(vectors) for vectors in vectors_of(index).values())


def found(hits):
    return [(hit.id, hit.score, hit.quad) for hit in hits if hit.verified]


def forget_models(cache=None):
    """As a new process would; given the cache, as one on another machine."""
    from resight.deep.transformer import load_transformer

    load_transformer.cache_clear(), load_graph.cache_clear()
    if cache:
        shutil.rmtree(cache)


def plain_picture(path, colour, size=(120, 90)):
    path.parent.mkdir(exist_ok=True)
    Image.new("RGB", size, colour).save(path)
    return path


def test_cosines_agree_with_numpy():
    rng = np.random.default_rng(0)
    vectors, direction = rng.integers(-127, 128, (9, 3, 37), np.int8), unit(rng.normal(size=37))
    vectors[4] = 0
    assert cosines(vectors, direction) == pytest.approx(unit(vectors) @ direction, abs=1e-5)


@pytest.mark.parametrize("shape", [(6, 8), (8, 6), (2, 26), (11, 15)])
def test_a_region_is_the_mean_of_the_patches_that_it_covers(shape):
    tokens = Tokens(*(np.random.default_rng(0).normal(size=size) for size in (16, (*shape, 16))))
    stored = unit(pack_vectors(tokens).view(np.int8).reshape(13, 16))
    mask = np.zeros((120, 120), np.uint8)
    mask[(slice(-40, None), slice(-30, None))[:: 1 if shape[1] >= shape[0] else -1]] = 1
    assert np.array(Look.of(tokens, mask)) == pytest.approx(stored[[0, -1]], abs=0.01)


def test_embedding_an_existing_index_changes_no_verdict(copied_index, plain_index, material, tiny_model):
    report = copied_index.embed(tiny_model)
    assert (report.extracted, report.problems, lacking(copied_index), copied_index.check()) == (9, [], 0, [])
    assert copied_index.model == str(tiny_model)
    assert found(copied_index.search(material.present)) == found(plain_index.search(material.present))
    assert found(copied_index.search(material.absent)) == []
    assert copied_index.search(material.absent) != plain_index.search(material.absent)
    assert copied_index.search(material.absent, deep=False) == plain_index.search(material.absent)
    hits = copied_index.search(material.present, feedback=Feedback(["stars.jpg", "clip.mp4#1"], "cafe.jpg"))
    assert [hit.id for hit in hits if hit.id in ("stars.jpg", "cafe.jpg")] == ["stars.jpg"]
    assert copied_index.search(material.absent, scope=Scope(("cat.jpg",)))[0].id == "cat.jpg"
    version = copied_index.version()
    assert (copied_index.embed().extracted, copied_index.version()) == (0, version)


def test_each_passage_of_a_video_gets_its_own_frame(copied_index, material, tiny_model):
    copied_index.embed(tiny_model)
    snapshot, network = copied_index.searcher().snapshot, Model.find(str(tiny_model)).load()
    passages = np.flatnonzero(snapshot.is_video).tolist()
    times = [own[len(own) // 2] for own in map(snapshot.times, passages)]
    frames = [network.fit(read_rgb(material.collection / "clip.mp4", time, 200_000)[0]) for time in times]
    expected, stored = (
        unit([pack_vectors(own).view(np.int8) for own in network.tokens(frames)]),
        vectors_of(copied_index),
    )
    alike = expected @ unit([stored[snapshot.tiebreak[passage]] for passage in passages]).T
    assert len(passages) > 3
    assert alike.argmax(axis=1).tolist() == list(range(len(passages)))


def test_an_example_without_texture_is_searched_and_never_verified(tmp_path, tiny_model, monkeypatch):
    for colour in ("red", "green", "blue", "yellow"):
        plain_picture(tmp_path / "photos" / f"{colour}.png", colour)
    red, blue = (Example(Image.new("RGB", (50, 70), colour)) for colour in ("#e01010", "#1010e0"))
    with Index.open(tmp_path / "index", create=True) as index:
        index.add(tmp_path / "photos")
        with pytest.raises(ExampleError):
            index.search(red)
        index.embed(tiny_model)
        assert [index.search(example)[0].name for example in (red, blue)] == ["red.png", "blue.png"]
        hits = index.search([red, blue])
        assert {hit.name: hit.example for hit in hits[:2]} == {"red.png": 0, "blue.png": 1}
        assert {(hit.verified, hit.confidence) for hit in hits} == {(False, 0)}
        hits = index.search(red, feedback=Feedback("green.png", "red.png"))
        assert (hits[0].name, {hit.name for hit in hits[1:]}) == ("green.png", {"yellow.png", "blue.png"})
        monkeypatch.setattr(resemblance, "_SHORTLIST", 1)
        assert [hit.name for hit in index.search(blue)] == ["blue.png"]


def test_the_command_embeds_from_then_on(command, tmp_path, tiny_model):
    first = plain_picture(tmp_path / "photos" / "first.png", "red")
    outcome = command("index", "photos", "--deep", "--model", tiny_model)
    assert (outcome.status, outcome.err.splitlines()[-1]) == (0, "Gave learned vectors to 1 file.")
    assert [hit["name"] for hit in command("search", first, "--json").hits] == ["first.png"]
    pages = [Image.new("RGB", (40, 30), colour) for colour in ("green", "blue")]
    for name in ("pages.tif", "moving.gif"):
        pages[0].save(tmp_path / "photos" / name, save_all=True, append_images=pages[1:], duration=900)
    plain_picture(tmp_path / "photos" / "thin.png", "black", (3000, 1))
    assert "Gave learned vectors to 3 files." in command("index", "photos").err
    assert str(tiny_model) in command("info").out
    assert command("remove", first).status == command("compact").status == 0
    with Index.open("resight.index") as index:
        assert lacking(index) == 0
        assert [hit.name for hit in index.search(pages[1], 1, scope=Scope(("*.tif",))) if hit.time == 1] == [
            "pages.tif"
        ]


def test_offline_and_changed_files_are_reported_and_made_up_for(command, tmp_path, tiny_model):
    away, changed, copied = (
        plain_picture(tmp_path / "photos" / f"{name}.png", name) for name in ("red", "tan", "blue")
    )
    shutil.copy(copied, tmp_path / "photos" / "copy.png")
    with Index.open("resight.index", create=True) as index:
        index.add("photos")
        away.rename(tmp_path / "away.png"), copied.unlink(), plain_picture(changed, "white", (99, 9))
        report = index.embed(tiny_model)
        reasons = {problem.path.name: problem.reason for problem in report.problems}
        assert (report.extracted, set(reasons), lacking(index)) == (1, {"red.png", "tan.png"}, 2)
        assert ("offline" in reasons["red.png"], "changed" in reasons["tan.png"]) == (True, True)
        assert [hit.name for hit in index.search(changed)] == ["blue.png", "copy.png"]
        outcome = command("index", "photos")
        assert (outcome.status, outcome.err.count("red.png: it got no learned vectors")) == (3, 1)
        (tmp_path / "away.png").rename(away)
        assert command("index", "photos").status == 0
        index.compact()
        assert lacking(index) == 0


@pytest.mark.slow
def test_an_interrupted_pass_keeps_its_work_and_goes_on(tmp_path, tiny_model, monkeypatch):
    for number in range(60):
        plain_picture(tmp_path / "photos" / f"{number}.png", (4 * number, 99, 0))
    monkeypatch.setattr(embedding, "PROGRESS_SECONDS", 0.001)
    monkeypatch.setattr("resight.indexing.embedder.core_count", lambda: 1)

    def interrupt(progress):
        if progress.done:
            raise KeyboardInterrupt

    with Index.open(tmp_path / "index", create=True) as index:
        index.add(tmp_path / "photos")
        with pytest.raises(KeyboardInterrupt):
            index.embed(tiny_model, interrupt)
        left = lacking(index)
        assert 0 < left < 60
        monkeypatch.setattr(embedding, "FIRST_COMMIT_SECONDS", 0)
        assert (index.embed().extracted, lacking(index), index.check()) == (left, 0, [])


def test_an_index_keeps_its_model_and_knows_it_again(copied_index, material, make_model, tmp_path, model_cache):
    model = make_model(tmp_path / "model")
    copied_index.embed(model)
    moved = shutil.copytree(model, tmp_path / "moved")
    with pytest.raises(UsageError, match="keeps its model"):
        copied_index.embed(make_model(tmp_path / "other", seed=1))
    make_model(model, seed=2)
    forget_models(model_cache)
    with pytest.raises(InputError, match="no longer the one"):
        copied_index.search(material.present)
    assert copied_index.embed(moved).extracted == 0
    assert found(copied_index.search(material.present))


@pytest.mark.parametrize("kind", ["ViT", "Dinov2WithRegisters"])
def test_other_vision_transformers_work(make_model, tmp_path, kind):
    network = Model.find(str(make_model(tmp_path, kind=kind))).load()
    pictures = [network.fit(Image.new("RGB", size), 24) for size in ((30, 20), (20, 30), (300, 200))]
    assert [own.patches.shape for own in network.tokens(pictures)] == [(4, 6, 32), (6, 4, 32), (4, 6, 32)]


def own_code(folder):
    (folder / "code.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    (folder / "config.json").write_text('{"model_type": "own", "auto_map": {"AutoConfig": "code.Own"}}')


def more_layers(folder):
    configuration = folder / "config.json"
    configuration.write_text(configuration.read_text().replace('"num_hidden_layers": 1', '"num_hidden_layers": 2'))


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"), "model.safetensors"),
        (lambda folder: os.truncate(folder / "model.safetensors", 99), "cannot be used"),
        (own_code, "cannot be used"),
        (more_layers, "cannot be used"),
    ],
)
def test_an_unsuitable_model_is_refused_and_leaves_no_index(command, tmp_path, tiny_model, spoil, words):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    spoil(folder)
    command("index", plain_picture(tmp_path / "a.png", "red"), "--model", folder).assert_refused(1, words)
    assert not (tmp_path / "resight.index").exists()
    assert not (folder / "ran").exists()


def test_without_the_extra_the_message_has_the_install_command(command, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    command("index", plain_picture(tmp_path / "a.png", "red"), "--deep").assert_refused(
        1, 'pip install "resight[deep]"'
    )


@pytest.mark.slow
def test_a_search_without_vectors_imports_no_model(plain_index, material):
    script = "import sys, resight; resight.Index.open(sys.argv[1]).search(sys.argv[2]); print(*sys.modules)"
    command = [sys.executable, "-c", script, plain_index.path, material.absent.image]
    assert {"torch", "huggingface_hub", "resight.deep.embeddings"}.isdisjoint(
        subprocess.check_output(command, text=True).split()
    )


def shape(kind, size, angle, colour, ground):
    picture = Image.new("RGB", (320, 240), ground)
    centre = (160, 120, size)
    if kind == "ring":
        ImageDraw.Draw(picture).circle(centre[:2], size, outline=colour, width=size // 3)
    else:
        ImageDraw.Draw(picture).regular_polygon(centre, {"triangle": 3, "square": 4}[kind], angle, colour)
    return picture.filter(ImageFilter.GaussianBlur(2))


@pytest.mark.slow
def test_the_real_model_finds_plain_shapes_and_objects_from_aside(command, tmp_path, shared_data, monkeypatch):
    photos = tmp_path / "photos"
    photos.mkdir()
    for kind in ("ring", "triangle", "square"):
        shape(kind, 70, 0, "navy", "ivory").save(photos / f"{kind}.png")
    objects = sorted((shared_data / "photos" / "examples" / "objects").iterdir())[:6]
    # Each object has four numbers in a row, and the example has the first.
    others = {example: example.with_stem(f"ukbench{int(example.stem[7:]) + 3:05}").name for example in objects}
    for name in others.values():
        shutil.copy(shared_data / "photos" / "collection" / "objects" / name, photos)
    assert command("index", photos, "--deep").status == 0

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    forget_models()
    Model.find("facebook/dinov2-small").load()
    with Index.open("resight.index") as index:
        assert index.model == "facebook/dinov2-small"
        for kind in ("ring", "triangle", "square"):
            assert index.search(shape(kind, 95, 12, "teal", "white"))[0].name == f"{kind}.png"
        for example, name in others.items():
            # So blurred that features say nothing.
            hit = index.search(Image.open(example).resize((64, 48)))[0]
            assert hit.name == name


def test_the_page_runs_and_each_command_can_leave_the_vectors_aside(
    command, tiny_model, monkeypatch, tmp_path, model_cache
):
    monkeypatch.setattr("resight.deep.models._from_hub", lambda *_: tiny_model)
    shutil.copy(plain_picture(tmp_path / "archive" / "red.png", "red"), "vase.jpg")
    assert [command(*arguments).status for arguments in commands("deep.md")] == [0, 0]
    exec("".join(blocks("deep.md", "python")), {"Index": Index})
    assert command("search", "vase.jpg", "--json").hits[0]["name"] == "red.png"

    forget_models(model_cache)
    monkeypatch.setitem(sys.modules, "torch", None)
    command("recognize", "vase.jpg").assert_refused(1, "--no-deep")
    assert command("recognize", "vase.jpg", "--no-deep").out == "unknown\n"
    with serving("resight.index", tmp_path / "cache", deep=False) as api:
        warm_up(api.service.index, deep=False)
        assert api.post("/api/recognise", files={"image": Path("vase.jpg").read_bytes()}).status_code == 200
        assert "no features" in api.post("/api/search", files={"image": Path("vase.jpg").read_bytes()}).text
