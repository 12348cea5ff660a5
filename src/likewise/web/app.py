"""The page's routes, all under /TOKEN/. Each parses a request, calls the session, and gives JSON."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from likewise.errors import InputError
from likewise.jobs.serve import screens
from likewise.jobs.serve.history import StaleError
from likewise.jobs.serve.screens import Screen
from likewise.jobs.serve.session import Session


@dataclass
class Answer:
    """Without a label, a skip."""

    row: int
    version: int
    label: str | None
    review: bool = False


@dataclass
class Undo:
    number: int


def make_app(session: Session, token: str) -> FastAPI:
    api = APIRouter()

    @api.get("/label")
    def label(row: int | None = None) -> Screen:
        return screens.label_screen(session, row)

    @api.post("/answer")
    def answer(given: Answer) -> Screen:
        session.answer(given.row, given.version, given.label, review=given.review)
        return screens.label_screen(session)

    @api.post("/undo")
    def undo(given: Undo) -> Screen:
        return screens.label_screen(session, session.undo(given.number))

    @api.get("/answers")
    def answers() -> Screen:
        return screens.answers_screen(session)

    @api.get("/progress")
    def progress() -> Screen:
        return screens.progress_screen(session)

    @api.get("/map")
    def map_of_rows() -> Screen:
        return screens.map_screen(session)

    @api.get("/review")
    def review() -> Screen:
        return screens.review_screen(session)

    @api.get("/export")
    def export() -> Response:
        name, content = session.export()
        return Response(content, headers={"content-disposition": f"attachment; filename*=UTF-8''{quote(name)}"})

    app = FastAPI(openapi_url=None, exception_handlers={InputError: _refusal})
    app.include_router(api, prefix=f"/{token}/api")
    app.mount(f"/{token}", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


async def _refusal(_: Request, error: Exception) -> Response:
    return JSONResponse({"message": str(error)}, 409 if isinstance(error, StaleError) else 400)
