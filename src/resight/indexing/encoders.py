"""Choosing the vocabulary and the encoder of a method. The papers' are imported only when they are asked for."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from resight.errors import InputError
from resight.example import StrPath
from resight.indexing.encoder import Encoder, Encodes
from resight.method import Method
from resight.options import Detail
from resight.store.segment import Passage
from resight.text_files import read_bytes
from resight.vocabulary.files import default_bytes
from resight.vocabulary.tree import Vocabulary

if TYPE_CHECKING:
    from resight.features.remembering import FeatureCache


def initial_vocabulary(method: Method, source: StrPath | Vocabulary | None) -> tuple[bytes, int]:
    """Its bytes, as its file has them, and its number of words. A method that will train its own has none yet."""
    if isinstance(source, Vocabulary):
        if not method.is_default:
            raise InputError(f"the default method's vocabulary does not fit {method}: leave it out")
        return source.to_bytes(), source.word_count
    if method.is_default:
        data = default_bytes() if source is None else read_bytes(Path(source))
        return data, Vocabulary.from_bytes(data, str(source or "the default vocabulary")).word_count
    from resight.vocabulary.codebook import Codebook
    from resight.vocabulary.product_codes import load_faiss

    if method.code == "product":
        load_faiss()  # before there is an index that needs it
    if source is None:
        return b"", 0
    data = read_bytes(Path(source))
    codebook = Codebook.from_bytes(data, str(source))
    codebook.require_fit(method)
    return data, codebook.word_count


def encoder_for(
    method: Method, detail: Detail, vocabulary: bytes, cache: FeatureCache | None = None
) -> Encodes[Any, Passage]:
    if method.is_default:
        return Encoder(Vocabulary.from_bytes(vocabulary), detail, method.keyframes)
    from resight.features.remembering import describer_for
    from resight.indexing.word_encoder import WordEncoder
    from resight.vocabulary.codebook import Codebook

    return WordEncoder(method, describer_for(method, detail, cache), Codebook.from_bytes(vocabulary))
