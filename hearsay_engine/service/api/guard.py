"""What every request passes before any of its body is read: the token, and the limit on load."""

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hearsay_engine.service.api.desk import Desk
from hearsay_engine.service.api.receiving import RETRY, patiently
from hearsay_engine.service.tokens import digest_of_token

UPLOADS = "/v1/recordings"
_MOST_BYTES = 2**16  # Of any other body, which is parsed in memory.


class Guard:
    def __init__(self, app: ASGIApp, desk: Desk) -> None:
        self._app, self._desk = app, desk
        self._in_hand = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def counting(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._desk.answers[message["status"]] += 1
            await send(message)

        api = self._desk.setup.config.api
        kind, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
        authors = {digest: name for name, digest in api.tokens.items()}
        if kind.lower() != "bearer" or not (author := authors.get(digest_of_token(token.strip()))):
            cause = "Give a token that the config lists under `api.tokens`, as `Authorization: Bearer TOKEN`."
            refusal = JSONResponse({"detail": cause}, 401, {"WWW-Authenticate": "Bearer"})
        elif self._in_hand >= api.max_requests:
            cause = f"{api.max_requests} requests are under way (api.max_requests). Try again shortly."
            refusal = JSONResponse({"detail": cause}, 429, RETRY)
        else:
            scope["user"], self._in_hand = author, self._in_hand + 1
            try:
                most = None if scope["path"] == UPLOADS else _MOST_BYTES
                await self._app(scope, patiently(receive, most), counting)
            finally:
                self._in_hand -= 1
            return
        refusal.headers["Connection"] = "close"  # Or the server would read all of an unwanted body.
        await refusal(scope, receive, counting)
