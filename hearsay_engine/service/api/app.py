"""Puts the routes together, and turns every error into a status and one sentence."""

import errno
import sqlite3

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import compile_path

from hearsay_engine.errors import AudioError, HearsayError
from hearsay_engine.report import VERSION
from hearsay_engine.service.api import recordings, status
from hearsay_engine.service.api.desk import Desk
from hearsay_engine.service.api.receiving import RETRY
from hearsay_engine.service.api.shapes import answer, refusals

_ANYWHERE = {
    400: "The request cannot be read.",
    401: "The token is missing or unknown.",
    422: "A parameter or the body is wrong.",
    429: "Too much is asked at once. Try again after `Retry-After` seconds.",
    503: "Work cannot be done just now.",
}


def make_app(desk: Desk) -> FastAPI:
    app = FastAPI(
        title="Hearsay",
        summary="Finds synthetic speech in recordings.",
        version=VERSION,
        openapi_url="/v1/openapi.json",
        docs_url=None,  # Its pages load scripts from the internet.
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # For the document: the guard checks it.
        responses=refusals(_ANYWHERE),
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for module in (recordings, status):
        app.include_router(module.routes(desk), prefix="/v1")
    for kind in (
        HTTPException,
        RequestValidationError,
        ClientDisconnect,
        HearsayError,
        sqlite3.Error,
        OSError,
    ):
        app.add_exception_handler(kind, _refusal)
    return app


async def _refusal(request: Request, error: Exception) -> Response:
    headers = dict(RETRY)
    match error:
        case HTTPException():
            code, cause, headers = error.status_code, error.detail, dict(error.headers or {})
        case RequestValidationError():
            faults = (f"`{'.'.join(map(str, e['loc']))}`: {e['msg']}." for e in error.errors())
            code, cause, headers = 422, " ".join(faults), {}
        case ClientDisconnect():
            code, cause = 400, "The body was cut short."
        case AudioError():
            code, cause, headers = 422, str(error), {}
        case OSError():
            code, cause = 507 if error.errno == errno.ENOSPC else 503, f"Cannot write: {error.strerror}."
        case sqlite3.Error():
            code, cause = 503, f"The store cannot be used: {error}."
        case _:
            code, cause = 503, str(error)
    if code == 405:  # Starlette names only the methods of the first route that fits the path.
        paths = request.app.openapi()["paths"]
        for path in (path for path in paths if compile_path(path)[0].match(request.scope["path"])):
            headers["Allow"] = ", ".join(paths[path]).upper()
    if request.method == "POST":
        headers["Connection"] = "close"  # Or the server would read all of an unwanted body.
    return answer({"detail": cause}, code, headers)
