"""A suite: a folder with `collection/`, and for each set of topics `SET.topics.json` and `SET.qrels`."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from resight.errors import InputError
from resight.evaluation.topics import Topic, read_topics
from resight.evaluation.trec import Qrels, as_ranking, read_qrels
from resight.indexing.walking import walk
from resight.media.sniffing import is_media

# Most topics have three relevant files, and a part leaves those topics whole.
_MIN_RELEVANT = 3


@dataclass(frozen=True)
class Suite:
    collection: Path
    # By their ids in qrels.
    files: dict[str, Path]
    topics: dict[str, list[Topic]]
    # A set without qrels has only things that are not in the collection.
    qrels: dict[str, Qrels]

    @classmethod
    def read(cls, folder: Path) -> Suite:
        collection = (folder / "collection").resolve()
        paths = sorted([*folder.glob("*.topics.json"), *folder.glob("*.topics.xml")])
        topics = {path.name.rsplit(".", 2)[0]: read_topics(path) for path in paths}
        qrels = {name: read_qrels(path) for name in topics if (path := folder / f"{name}.qrels").exists()}
        if not collection.is_dir() or not qrels:
            raise InputError(f"{folder} is not a suite: it needs collection/, SET.topics.json and SET.qrels")
        for name, grades in qrels.items():
            if not any(str(topic.id) in grades for topic in topics[name]):
                raise InputError(f"{folder / name}.qrels judges none of that set's topics: use the same ids in both")
        found = sorted((file.name, Path(file.path)) for file in walk([collection], folder) if is_media(file.path))
        files = {as_ranking([quote(name, errors="surrogateescape")])[0]: path for name, path in found}
        return cls(collection, files, topics, qrels)

    def part(self, share: float) -> Suite:
        """A seeded share of each set's topics, of their relevant files, and of each folder of the collection.

        Every folder is filled up to its share with distractors, so the mix of picture sizes stays the suite's own.
        """
        generator = random.Random(0)
        ids = {path: id_ for id_, path in self.files.items()}
        topics = {
            name: _sample([topic for topic in self.topics[name] if str(topic.id) in judged], share, generator)
            for name, judged in self.qrels.items()
        }
        kept: set[str] = set()
        for name, chosen in topics.items():
            for topic in chosen:
                relevant = [id_ for id_, grade in self.qrels[name][str(topic.id)].items() if grade > 0]
                kept.update(_sample(relevant, max(share, _MIN_RELEVANT / max(len(relevant), 1)), generator))
                kept.update(ids.get(example.path.resolve(), "") for example in topic.examples if example.path)
        folders: dict[Path, list[str]] = {}
        for id_, path in self.files.items():
            folders.setdefault(path.parent, []).append(id_)
        for _, own in sorted(folders.items()):
            others = [id_ for id_ in own if id_ not in kept]
            kept.update(generator.sample(others, max(math.ceil(share * len(own)) - len(own) + len(others), 0)))
        qrels = {
            name: {
                str(topic.id): {id_: grade for id_, grade in self.qrels[name][str(topic.id)].items() if id_ in kept}
                for topic in chosen
            }
            for name, chosen in topics.items()
        }
        topics |= {name: _sample(own, share, generator) for name, own in self.topics.items() if name not in qrels}
        return Suite(self.collection, {id_: path for id_, path in self.files.items() if id_ in kept}, topics, qrels)


def _sample[Item](items: Sequence[Item], share: float, generator: random.Random) -> list[Item]:
    return generator.sample(items, min(math.ceil(share * len(items)), len(items)))
