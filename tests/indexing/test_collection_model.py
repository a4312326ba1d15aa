"""Any order of changes gives what a simple model, and a fresh build, give."""

import shutil
from functools import cache

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test
from store.archive import clip, holdings, photo

from resight import Index
from resight.indexing.encoder import Encoder

NAMES = st.sampled_from(["a.png", "b.mp4", "c d.png", "sub/a.png", "sub/e.png"])
BROKEN = b"not a picture"


def test_any_history_equals_a_fresh_build(tmp_path_factory, vocabulary, decoded, monkeypatch):
    stock = tmp_path_factory.mktemp("stock")
    examples = [photo(stock / f"{seed}.png", seed, 12) for seed in range(3)]
    good = [path.read_bytes() for path in (*examples, clip(stock / "film.mp4", [0, 1], shapes=12))]
    # Features are the slow part, and the same picture gives the same ones.
    describe, features = Encoder.describe, cache(lambda _: [])

    def describe_once(self, picture, kind):
        known = features(picture.grey.tobytes())
        known += [] if known else [describe(self, picture, kind)]
        return known[0]

    monkeypatch.setattr(Encoder, "describe", describe_once)

    class Collection(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.folder = tmp_path_factory.mktemp("history")
            self.media = self.folder / "media"
            (self.media / "sub").mkdir(parents=True)
            self.index = Index.open(self.folder / "index", create=True, vocabulary=vocabulary)
            # The bytes of each name, on disk and as the index knows them.
            self.disk, self.indexed = {}, {}

        @rule(files=st.dictionaries(NAMES, st.integers(0, len(good)), min_size=1), add=st.booleans())
        def write(self, files, add):
            for name, choice in files.items():
                self.disk[name] = [*good, BROKEN][choice]
                (self.media / name).write_bytes(self.disk[name])
            if add:
                self.add(prune=False)

        @precondition(lambda self: self.disk)
        @rule(data=st.data(), new=st.none() | NAMES)
        def delete_or_rename(self, data, new):
            old = data.draw(st.sampled_from(sorted(self.disk)))
            content = self.disk.pop(old)
            if new:
                (self.media / old).replace(self.media / new)
                self.disk[new] = content
            else:
                (self.media / old).unlink()

        @rule(prune=st.booleans())
        def add(self, prune):
            decoded.clear()
            report = self.index.add(self.media, prune=prune)
            readable = {name: data for name, data in self.disk.items() if data != BROKEN}
            assert report.extracted == len(set(readable.values()) - set(self.indexed.values()))
            assert len(decoded) <= report.extracted + len(report.problems)
            assert report.is_complete == (readable == self.disk)
            # A vanished file stays, unless it was pruned or its bytes have arrived under another name.
            vanished = {name: data for name, data in self.indexed.items() if name not in self.disk and not prune}
            arrived = [data for name, data in readable.items() if self.indexed.get(name) != data]
            kept = {name: data for name, data in vanished.items() if name in self.listed()}
            for data in good:
                expected = max(list(vanished.values()).count(data) - arrived.count(data), 0)
                assert list(kept.values()).count(data) == expected
            self.indexed = readable | kept

        @precondition(lambda self: self.indexed)
        @rule(data=st.data())
        def remove(self, data):
            name = data.draw(st.sampled_from(sorted(self.indexed)))
            assert self.index.remove(self.media / name) == 1
            del self.indexed[name]

        @rule()
        def compact(self):
            self.index.compact()
            assert self.index.info().segments <= 1 and self.index.info().dead_passages == 0

        @rule()
        def reopen(self):
            self.index.close()
            self.index = Index.open(self.index.path)

        def listed(self):
            return {path.relative_to(self.media).as_posix() for path in holdings(self.index.path)}

        @invariant()
        def lists_what_the_model_does(self):
            assert self.listed() == set(self.indexed)

        def teardown(self):
            assert self.index.check() == []
            shutil.rmtree(self.media)
            (self.media / "sub").mkdir(parents=True)
            for name, data in self.indexed.items():
                (self.media / name).write_bytes(data)
            fresh = Index.open(self.folder / "fresh", create=True, vocabulary=vocabulary)
            fresh.add(self.media)
            assert holdings(self.index.path) == holdings(fresh.path)
            assert self.index.search(examples[0]) == fresh.search(examples[0])

    limits = settings(max_examples=10, stateful_step_count=15, deadline=None, derandomize=True, database=None)
    run_state_machine_as_test(Collection, settings=limits)
