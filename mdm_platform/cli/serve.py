"""`mdm serve`."""

import os
import socket
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, cast

import typer

from mdm_platform.cli.context import user_name
from mdm_platform.cli.display import console
from mdm_platform.cli.options import HERE, EntityOption, ProjectOption
from mdm_platform.errors import InputError

if TYPE_CHECKING:
    from fastapi import FastAPI


def register(app: typer.Typer) -> None:
    app.command()(serve)


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs MDM_TOKENS or OpenID Connect.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A further host name to answer to. Needs sign-in.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="A site whose pages may call the reconciliation service.")
    ] = None,
    workers: Annotated[int, typer.Option(min=1, max=256, help="Processes that answer. Give it one for each core.")] = 1,
    project: ProjectOption = HERE,
    entity: EntityOption = None,
) -> None:
    """Serve the steward's pages and the API."""
    import uvicorn
    from uvicorn.supervisors import Multiprocess

    server = _Server(project.resolve(), entity, host, allow_host or [], allow_origin or [])
    # Mistakes in the settings are found here, once, and not by every worker.
    app = server.app()
    is_dealt = workers > 1 and sys.platform == "linux"
    if is_dealt:
        # A port that is to be shared would also be shared with another server that has it already.
        _listen(host, port).close()
    with _listen(host, port, is_dealt) as listener:
        port = listener.getsockname()[1]
        address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        console.print(f"Serving {address} (the API is described at {address}/docs). Press Ctrl+C to stop.")
        # Uvicorn's access log would hold searched names and record keys.
        configure = partial(uvicorn.Config, access_log=False, server_header=False, ws="none")
        if workers == 1:
            uvicorn.Server(configure(app)).run([listener])
            return
        with TemporaryDirectory(prefix="mdm-serve-") as folder:
            # A worker that is building an index can be slow to answer the supervisor.
            config = configure(
                partial(server.app, Path(folder)), factory=True, workers=workers, timeout_worker_healthcheck=120
            )
            own = [cast(socket.socket, _OwnListener(host, port))] if is_dealt else []
            Multiprocess(config, [listener, *own]).run()


@dataclass(frozen=True)
class _Server:
    """What a worker process needs to make the app."""

    folder: Path
    entity: str | None
    address: str
    hosts: list[str]
    origins: list[str]

    def app(self, shared_folder: Path | None = None) -> "FastAPI":
        from mdm_platform.config.loading import load_project
        from mdm_platform.web.access import TOKENS_VARIABLE, Access
        from mdm_platform.web.app import create_app
        from mdm_platform.web.oidc import Provider

        access = Access(
            local_name=user_name(),
            address=self.address,
            tokens=os.environ.get(TOKENS_VARIABLE, ""),
            provider=Provider.from_environment(os.environ),
            hosts=self.hosts,
            origins=self.origins,
        )
        project = load_project(self.folder)
        first_type = project.entity_name(self.entity) if self.entity else None
        return create_app(project, access, first_type=first_type, shared_folder=shared_folder)


@dataclass(frozen=True)
class _OwnListener:
    """Arrives in each worker as a socket of its own on the one port, among which Linux deals connections evenly.

    From the common socket alone, the first worker to wake would take every waiting connection and keep it.
    """

    host: str
    port: int

    def __reduce__(self) -> tuple[object, ...]:
        return _listen, (self.host, self.port, True)


def _listen(host: str, port: int, shared: bool = False) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, reuse_port=shared)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port or --host."
        ) from None
    # Connections inherit this. Without it, each answer on a kept-alive connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
