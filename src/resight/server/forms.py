"""What the API is sent."""

import re
from datetime import date
from typing import Annotated, Literal, Self

from fastapi import UploadFile
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat, WithJsonSchema, model_validator
from starlette.datastructures import UploadFile as Part

from resight.media.limits import MAX_VIDEO_SECONDS
from resight.options import Fusion, Grouping, Kind
from resight.server.cache import NAME
from resight.server.limits import MAX_EXAMPLES, MAX_HITS, MAX_MARKS

_NONE = ("", "none", "-")
_BINARY = WithJsonSchema({"type": "string", "format": "binary"})

Text = Annotated[str, Field(max_length=8192, pattern=r"^[^\x00]*$")]
UploadId = Annotated[str, Field(pattern=f"^{NAME}$")]
Seconds = Annotated[float, Field(ge=0, le=MAX_VIDEO_SECONDS)]
Box = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


class Strict(BaseModel):
    """A misspelt field is refused, since passing over it would answer another question."""

    model_config = ConfigDict(extra="forbid")


class KnownExample(Strict):
    """An example whose picture the server has."""

    upload: UploadId | None = None
    file: Text | None = None
    time: Seconds | None = None
    box: Box | None = None
    mask: UploadId | None = None
    weight: float = Field(1.0, gt=0, le=1000)

    @model_validator(mode="after")
    def _names_one_picture(self) -> Self:
        if (self.upload is None) == (self.file is None):
            raise ValueError("give either `upload` or `file`")
        return self


def _box_sides(text: object) -> list[str] | None:
    if isinstance(text, str) and text.strip().lower() in _NONE:
        return None
    sides = re.split(r"\s*,\s*|\s+", text.strip("[]() ")) if isinstance(text, str) else []
    if len(sides) != 4:
        raise ValueError("give left, top, right and bottom in pixels, as in 40,30,200,120")
    return sides


def _picture_part(part: object) -> Part:
    if not isinstance(part, Part):
        raise ValueError("send it as a file, with a file name, as `curl -F image=@logo.jpg` does")
    return part


def _mask_part(part: object) -> Part | None:
    if isinstance(part, str) and part.strip().lower() in _NONE:
        return None
    file = _picture_part(part)
    # A browser sends a part with neither for a file input that was left empty.
    return file if file.size or file.filename else None


def _known_example(text: object) -> KnownExample:
    if not isinstance(text, str):
        raise ValueError("send it as a field of JSON text, not as a file")
    return KnownExample.model_validate_json(text)


PicturePart = Annotated[UploadFile, BeforeValidator(_picture_part), _BINARY]
MaskPart = Annotated[UploadFile | None, BeforeValidator(_mask_part), _BINARY]
BoxField = Annotated[Box | None, BeforeValidator(_box_sides), WithJsonSchema({"type": "string"})]
ExampleField = Annotated[KnownExample, BeforeValidator(_known_example), WithJsonSchema({"type": "string"})]


class ExamplesForm(Strict):
    image: list[PicturePart] = Field([], description="A picture of the object, or a packet. Repeat it for several.")
    box: list[BoxField] = Field([], description="`X0,Y0,X1,Y1` or `none`, once for each `image`, in order.")
    mask: list[MaskPart] = Field([], description="Non-zero on the object, or `none`, once for each `image`, in order.")
    example: list[ExampleField] = Field(
        [],
        description="A picture that the server has, as JSON: `upload` or `file`, and perhaps `time`, `box`, `mask` "
        "(an upload) and `weight`. These examples are numbered after those of `image`.",
    )

    @model_validator(mode="after")
    def _has_examples(self) -> Self:
        for name, given in (("box", self.box), ("mask", self.mask)):
            if given and len(given) != len(self.image):
                raise ValueError(
                    f"the number of `{name}` parts ({len(given)}) is not that of `image` parts ({len(self.image)}): "
                    "give one for each, in order, with `none` where an image has none"
                )
        if not 0 < len(self.image) + len(self.example) <= MAX_EXAMPLES:
            raise ValueError(f"give from 1 to {MAX_EXAMPLES} examples, as `image` parts of multipart/form-data")
        return self


class SearchForm(ExamplesForm):
    top: int = Field(50, ge=1, le=MAX_HITS, description="At most so many hits.")
    all: bool = Field(False, description="Every verified hit and no others, whatever `top` is.")
    by: Grouping = Field(Grouping.SHOT, description="A hit for each shot, or only the best of each file.")
    fusion: Fusion | None = Field(None, description="How several examples are combined; by default as the method does.")
    within: list[Text] = Field([], max_length=20, description="Search only this folder or glob pattern.")
    kind: Kind | None = Field(None, description="Search only photos, or only videos.")
    since: date | None = Field(None, description="Only files from this day on.")
    until: date | None = Field(None, description="Only files up to this day.")
    right: list[Text] = Field([], max_length=MAX_MARKS, description="Feedback: the id of a hit that is right.")
    wrong: list[Text] = Field([], max_length=MAX_MARKS, description="Feedback: the id of a hit that is wrong.")
    files: bool = Field(False, description="Also describe the hits' files, with the ids that the media endpoints take.")
    format: Literal["json", "csv"] = Field("json", description="CSV has a row for each verified hit.")


class CompareForm(ExamplesForm):
    other: PicturePart | None = Field(None, description="The picture to look in, or else:")
    file: Text | None = Field(None, description="The id of the indexed file to look in.")
    time: Seconds | None = Field(None, description="The frame, if that file is a video.")

    @model_validator(mode="after")
    def _names_two_pictures(self) -> Self:
        if len(self.image) + len(self.example) != 1 or (self.other is None) == (self.file is None):
            raise ValueError("give one example, and either `other` or `file`")
        return self


class UploadForm(Strict):
    image: PicturePart


class MaskForm(Strict):
    image: PicturePart = Field(description="Non-zero on the object, at any size.")
    width: int = Field(ge=1, description="Of the example, to which it is stretched.")
    height: int = Field(ge=1)


class CatalogueForm(Strict):
    image: list[PicturePart] = Field(min_length=1, max_length=MAX_EXAMPLES)
    label: str = Field("", description="The folder to put them in, which is their label for recognition.")
