"""Binds the API's address, and serves it from a thread of the daemon."""

import os
import socket
import ssl
import threading
from contextlib import suppress

import uvicorn

from hearsay_engine.errors import ConfigError, ServiceError
from hearsay_engine.service.api.app import make_app
from hearsay_engine.service.api.desk import Desk
from hearsay_engine.service.api.guard import Guard
from hearsay_engine.settings.config import Api
from hearsay_engine.store.database import PRIVATE
from hearsay_engine.workers.jobs import Setup

_LEAST_CONNECTIONS = 512  # Past this, uvicorn answers 503 unread, so that the daemon keeps its descriptors.
_PARTING_S = 3


class Server:
    """`desk.setup` may be replaced while it runs. The address may not."""

    def __init__(self, setup: Setup) -> None:
        api = setup.config.api
        self.desk = Desk(setup)
        config = uvicorn.Config(
            Guard(make_app(self.desk), self.desk),
            ssl_certfile=api.certificate,
            ssl_keyfile=api.key,
            limit_concurrency=max(_LEAST_CONNECTIONS, 2 * api.max_requests),
            timeout_graceful_shutdown=_PARTING_S,
            log_config=None,
            log_level="error",
            access_log=False,  # Addresses hold names and metadata, which `forget` could not reach.
            server_header=False,
            proxy_headers=False,
            lifespan="off",
            loop="asyncio",
            ws="none",
        )
        try:
            config.load()
        except (ssl.SSLError, OSError) as error:
            raise ConfigError(f"Cannot use `api.certificate` and `api.key`: {error.strerror}.") from error
        try:
            listener = _bind(api)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else error
            raise ServiceError(f"The API cannot listen on {api.address}: {cause}.") from error
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[listener]], daemon=True)
        self._thread.start()

    @property
    def problems(self) -> list[str]:
        return [] if self._thread.is_alive() else ["The API has stopped. Restart the daemon."]

    def close(self) -> None:
        self.desk.closing = self._server.should_exit = True
        self._thread.join(_PARTING_S + 1)


def _bind(api: Api) -> socket.socket:
    if not api.socket:
        family = socket.AF_INET6 if api.host.version == 6 else socket.AF_INET
        return socket.create_server((str(api.host), api.port), family=family)
    if api.socket.is_socket():
        with socket.socket(socket.AF_UNIX) as probe, suppress(FileNotFoundError):
            if probe.connect_ex(str(api.socket)):  # Nobody answers, so a kill left it.
                api.socket.unlink()
    listener = socket.create_server(str(api.socket), family=socket.AF_UNIX)
    os.chmod(api.socket, PRIVATE)
    return listener
