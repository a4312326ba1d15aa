"""The JSON that the API answers with."""

import json
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any

from pydantic import BaseModel, Field
from starlette.responses import JSONResponse

from resight.hit import Point, Quad
from resight.options import Kind
from resight.store.browsing import IndexedFile


class Json(JSONResponse):
    """In ASCII, since the name of a file need not be valid Unicode. Paths and days are written as text."""

    def render(self, content: object) -> bytes:
        return json.dumps(content, default=str, separators=(",", ":")).encode()


class Refusal(BaseModel):
    detail: str = Field(description="One line that names the cause and the remedy.")


@dataclass(frozen=True)
class File:
    id: Annotated[str, Field(description="What the media endpoints take as `file`.")]
    path: str
    name: str
    kind: Kind
    width: int
    height: int
    duration: Annotated[float | None, Field(description="Seconds; null for a photo.")]
    day: Annotated[date, Field(description="Of capture, else of the last change.")]
    digest: Annotated[str, Field(description="It changes when the file's bytes do.")]


def file_record(file: IndexedFile) -> dict[str, object]:
    return {key: getattr(file, key) for key in File.__annotations__}


class Files(BaseModel):
    files: list[File]


class Hit(BaseModel):
    path: str = Field(description="The file, absolute.")
    name: str = Field(description="Its path relative to the folder that was indexed.")
    id: str = Field(description="Unique in the index; what `right` and `wrong` take.")
    score: float = Field(description="Higher is better.")
    verified: bool = Field(description="Geometry confirms the object: it is found.")
    confidence: float = Field(description="The probability that the object is there.")
    quad: Quad | None = Field(description="The outline, in pixels as a viewer shows them; null unless verified.")
    instances: list[Quad] = Field(description="Every appearance in that frame, the best first.")
    example: int = Field(description="The position, from 0, of the example that matched best.")
    mirrored: bool
    time: float | None = Field(description="Seconds of the best frame; null for a photo.")
    start: float | None = Field(description="Of its shot.")
    end: float | None = Field(description="Of its shot.")
    timecode: str | None = Field(description="SMPTE, where the file has one.")


class Hits(BaseModel):
    hits: list[Hit] = Field(description="Best first, as `resight search --json` prints them.")
    files: list[File] = Field([], description="If asked for, the files that they are in; `path` joins the two.")


class Recognition(BaseModel):
    label: str | None = Field(description="Null is unknown.")
    confidence: float
    votes: dict[str, float]
    hit: Hit | None


class Comparison(BaseModel):
    verified: bool
    confidence: float
    mirrored: bool
    region: Quad = Field(description="The object in the example.")
    quad: Quad | None = Field(description="Its projection into the other picture; null unless verified.")
    example_points: list[Point] = Field(description="The matching points in the example.")
    other_points: list[Point] = Field(description="The same points in the other picture.")
    time: float | None = Field(description="The frame that they are in, if that picture is a video.")


class Upload(BaseModel):
    id: str = Field(description="What an example takes as `upload` or `mask`.")
    width: int = Field(description="As a viewer shows it; boxes refer to this size.")
    height: int


class Health(BaseModel):
    version: str = Field(description="Of Resight.")
    commit: str = Field(description="It changes whenever the index does.")
    writes: bool = Field(description="Whether pictures can be added and removed.")
    feedback: bool = Field(description="Whether a search takes `right` and `wrong`.")


def binary(*media_types: str) -> dict[int | str, dict[str, Any]]:
    """For the description of an endpoint that answers with something other than JSON."""
    return {200: {"content": {media_type: {} for media_type in media_types}}}
