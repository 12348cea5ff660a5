"""The page and its routes, all under /TOKEN/."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from likewise.errors import InputError
from likewise.jobs.serve import Session
from likewise.jobs.serve.history import StaleError
from likewise.web import classes, label, progress, results, rows
from likewise.web.page import Page


def make_app(session: Session, token: str) -> FastAPI:
    app = FastAPI(openapi_url=None, exception_handlers={InputError: _refusal})
    app.state.page = Page(session)
    for view in (label, rows, classes, progress, results):
        app.include_router(view.api, prefix=f"/{token}/api")
    app.mount(f"/{token}", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


async def _refusal(_: Request, error: Exception) -> Response:
    return JSONResponse({"message": str(error)}, 409 if isinstance(error, StaleError) else 400)
