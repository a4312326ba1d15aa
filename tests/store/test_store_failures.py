"""A failure, a kill or a power cut at each step of each change leaves the state before it or the one after."""

import random
import shutil

import pytest
from store.archive import copy_over, holdings, put_file
from store.disk import Disk

from resight import Detail, Index, StoreError
from resight.method import Method
from resight.store.creation import create_index
from resight.store.layout import is_index
from resight.store.writer import open_writer


def create(folder, _):
    create_index(folder, b"a vocabulary", 256, 1, Detail.NORMAL, Method())


def add_and_merge(folder, passages):
    with open_writer(folder) as writer:
        put_file(writer, "new.png", passages[:2])
        writer.forget_unused_contents()
        writer.merge()


def remove(folder, _):
    index = Index.open(folder)
    if index.info().files == 3:
        index.remove("/media/1.png")


def compact(folder, _):
    Index.open(folder).compact()


def state(folder):
    if not is_index(folder):
        return None
    assert Index.open(folder).check() == []
    return holdings(folder)


@pytest.fixture(params=[create, add_and_merge, remove, compact])
def change(request, tmp_path, passages):
    """The folder before the change, the change, and the states before and after it."""
    start = tmp_path / "start"
    start.mkdir()
    if request.param is not create:
        create(start, passages)
        with open_writer(start) as writer:
            for number in range(3):
                put_file(writer, f"{number}.png", [passages[number]])
                writer.commit()

    def run(folder):
        request.param(folder, passages)

    run(copy_over(start, tmp_path / "end"))
    return start, run, [state(start), state(tmp_path / "end")]


@pytest.mark.slow
def test_a_failure_at_each_step(change, tmp_path):
    start, run, (before, after) = change
    folder = copy_over(start, tmp_path / "index")
    with Disk(folder, lambda _: False).tapped() as disk:
        run(folder)
    assert {action for action, _ in disk.steps} >= {"write", "sync", "delete"}
    for step, (action, name) in enumerate(disk.steps, 1):
        copy_over(start, folder)
        # Every other time the disk stays broken, so that undoing fails as well.
        failing = range(step, 10**6 if step % 2 and name != "writer.txt" else step + 1)
        try:
            with Disk(folder, lambda disk, failing=failing: len(disk.steps) in failing).tapped():
                run(folder)
        except StoreError as error:
            assert f"cannot write {folder}" in str(error)
            assert state(folder) in (before, after), (action, name)
        else:
            # Only the note on the lock's holder, and the deletion of a merged segment, may fail in silence.
            assert name == "writer.txt" or (action == "delete" and name.endswith(".segment"))
            assert state(folder) == after


@pytest.mark.slow
def test_a_kill_or_a_power_cut_at_each_step(change, tmp_path):
    start, run, (before, after) = change
    folder, rng, images = copy_over(start, tmp_path / "index"), random.Random(0), []

    def take_images(disk):
        # Between two syncs, a power cut can leave all that a kill can.
        cuts = 4 if disk.steps[-1][0] != "write" else 0
        images.extend([disk.files(), *(disk.after_power_cut(rng) for _ in range(cuts))])

    def restore(image):
        shutil.rmtree(folder)
        folder.mkdir()
        for name, data in image.items():
            (folder / name).write_bytes(data)
        return folder

    with Disk(folder, take_images).tapped() as disk:
        run(folder)
    last_images = [disk.after_power_cut(rng) for _ in range(4)]
    for number, image in enumerate(images):
        assert state(restore(image)) in (before, after)
        if number % 5 == 0:
            with Disk(folder, lambda _: False).tapped():  # which spares the real syncs
                run(folder)
            assert state(folder) == after
    # What was reported as done stays done.
    assert [state(restore(image)) for image in last_images] == [after] * 4
