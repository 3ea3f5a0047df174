"""`mdm ui`."""

import os
import signal
import socket
import sys
from typing import Annotated

import typer

from mdm_platform.cli.context import open_state
from mdm_platform.cli.display import console
from mdm_platform.cli.options import HERE, ProjectOption
from mdm_platform.errors import InputError, MdmError

#: Dagster's pages have no login, so they are served to this machine alone.
_HOST = "127.0.0.1"

_WORKSPACE = "load_from:\n  - python_module: {module_name: mdm_platform.definitions, location_name: mdm}\n"


def register(app: typer.Typer) -> None:
    app.command()(ui)


def ui(
    project: ProjectOption = HERE,
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="P", help="The port on this machine.")] = 3000,
) -> None:
    """Start Dagster's UI and daemon for this project. New files are then picked up as they land."""
    import fcntl

    from mdm_platform.orchestration.instance import fail_abandoned_runs, home, open_instance

    opened, store = open_state(project)
    # Two daemons would each launch every run. The descriptor, and so the lock, lasts through exec.
    running = os.open(store.root / "ui.lock", os.O_CREAT | os.O_RDWR, 0o666)
    os.set_inheritable(running, True)
    try:
        fcntl.flock(running, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise MdmError("`mdm ui` is already running for this project. Stop that one first.") from None
    _require_free(port)
    with open_instance(store) as instance:
        fail_abandoned_runs(instance, store)
    (home(store) / "workspace.yaml").write_text(_WORKSPACE, encoding="utf-8")
    console.print(f"Dagster will be at http://{_HOST}:{port} in a few seconds. Stop it with Ctrl-C.")
    environment = {
        # Dagster points to a newer launcher, which is a separate package.
        "PYTHONWARNINGS": "ignore:Function `dev_command` is superseded",
        **os.environ,
        "DAGSTER_HOME": str(home(store)),
        "MDM_PROJECT": str(opened.root),
    }
    # A script's background job inherits an ignored SIGINT, and Dagster would then ignore SIGTERM as well.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.chdir(home(store))
    options = ["-w", "workspace.yaml", "--host", _HOST, "--port", str(port), "--log-level", "warning"]
    os.execve(sys.executable, [sys.executable, "-m", "dagster", "dev", *options], environment)


def _require_free(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise InputError(f"Cannot listen on port {port}: {reason}. Choose another with --port.") from None
