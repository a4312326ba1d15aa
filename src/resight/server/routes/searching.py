"""Searching, recognising and comparing."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Depends, File, HTTPException, Request, Response

from resight.example import Example
from resight.options import Feedback, Scope
from resight.output.records import hit_record, spreadsheet
from resight.recognition.tables import recognition_record
from resight.search.compare import compare as compare_pictures
from resight.search.explanation import explain
from resight.server import replies
from resight.server.forms import CompareForm, ExamplesForm, SearchForm
from resight.server.replies import Json, binary, file_record
from resight.server.service import Served
from resight.server.uploads import Scratch


async def _refuse_query(request: Request) -> None:
    for name in request.query_params:
        raise HTTPException(422, f"`{name}` is in the address; send it as a field of the form")


router = APIRouter(tags=["Searching"], dependencies=[Depends(_refuse_query)])


@router.post("/search", response_model=replies.Hits, responses=binary("text/csv"))
async def search(service: Served, form: Annotated[SearchForm, File()]) -> Response:
    """Find the object that the examples show. For feedback, search again with all marks so far."""

    def work() -> Response:
        top = None if form.all else form.top
        scope = Scope(tuple(form.within), form.kind, form.since, form.until)
        feedback = Feedback(tuple(form.right), tuple(form.wrong))
        with Scratch() as scratch:
            examples = service.examples(form, scratch)
            hits = service.index.search(
                examples,
                top,
                form.by,
                scope,
                method=service.method,
                fusion=form.fusion,
                feedback=feedback,
                deep=service.settings.deep,
            )
        if form.format == "csv":
            headers = {"Content-Disposition": 'attachment; filename="hits.csv"'}
            return Response(spreadsheet([hit for hit in hits if hit.verified]), 200, headers, "text/csv")
        answer = {"hits": list(map(hit_record, hits))}
        if form.files:
            answer["files"] = list(map(file_record, service.index.files_of(hits)))
        return Json(answer)

    return await service.searching.run(work)


@router.post("/recognize", include_in_schema=False)  # as the command is spelt
@router.post("/recognise", response_model=replies.Recognition)
async def recognise(service: Served, form: Annotated[ExamplesForm, File()]) -> Response:
    """Name the one object that the examples show, by the labels of the indexed files."""

    def work() -> Response:
        with Scratch() as scratch:
            named = service.recogniser().recognise(service.examples(form, scratch))
        return Json(recognition_record(named))

    return await service.searching.run(work)


@router.post("/compare", response_model=replies.Comparison)
async def compare(service: Served, form: Annotated[CompareForm, File()]) -> Response:
    """The matches of one example in another picture. For an indexed file, they are those that a search verifies."""

    def work() -> Response:
        with Scratch() as scratch:
            (example,) = service.examples(form, scratch)
            if form.other:
                comparison, time = compare_pictures(example, Example(scratch.receive(form.other))), None
            else:
                file = service.index.file(form.file or "")
                comparison, time = explain(service.index.searcher().matcher, example, file, form.time)
        points = {name: getattr(comparison, name).tolist() for name in ("example_points", "other_points")}
        return Json(asdict(comparison) | points | {"time": time})

    return await service.searching.run(work)
