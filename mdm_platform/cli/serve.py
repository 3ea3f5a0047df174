"""`mdm serve`."""

import os
import socket
from typing import Annotated

import typer

from mdm_platform.cli.context import user_name
from mdm_platform.cli.display import console
from mdm_platform.cli.options import HERE, EntityOption, ProjectOption
from mdm_platform.errors import InputError


def register(app: typer.Typer) -> None:
    app.command()(serve)


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs tokens in MDM_TOKENS.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A further host name to answer to. Needs tokens.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="A site whose pages may call the reconciliation service.")
    ] = None,
    project: ProjectOption = HERE,
    entity: EntityOption = None,
) -> None:
    """Serve the steward's pages and the API."""
    import uvicorn

    from mdm_platform.config.loading import load_project
    from mdm_platform.web.access import TOKENS_VARIABLE, Access
    from mdm_platform.web.app import create_app

    access = Access(
        local_name=user_name(),
        address=host,
        tokens=os.environ.get(TOKENS_VARIABLE, ""),
        hosts=allow_host or (),
        origins=allow_origin or (),
    )
    loaded = load_project(project)
    app = create_app(loaded, access, first_type=loaded.entity_name(entity) if entity else None)
    with _listen(host, port) as listener:
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        console.print(f"Serving {address} (the API is described at {address}/docs). Press Ctrl+C to stop.")
        # Uvicorn's access log would hold searched names and record keys.
        uvicorn.Server(uvicorn.Config(app, access_log=False, server_header=False, ws="none")).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port or --host."
        ) from None
    # Connections inherit this. Without it, each answer on a kept-alive connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
