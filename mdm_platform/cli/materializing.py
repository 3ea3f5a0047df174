"""What `mdm resolve`, `run` and `demo` do once their arguments are read."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module

from filelock import Timeout

from mdm_platform.cli.display import console
from mdm_platform.cli.display.plans import fault_lines, show_plan
from mdm_platform.cli.display.progress import Progress
from mdm_platform.config.project import Project
from mdm_platform.errors import CheckFailedError, InputError, RunHeldError
from mdm_platform.pipeline.recording import recorded_run
from mdm_platform.pipeline.starting import writing
from mdm_platform.pipeline.steps import project_steps, start_validator
from mdm_platform.stewardship.gate import Acceptance, at_fault
from mdm_platform.stewardship.plan import Plan
from mdm_platform.store import Store, checksums
from mdm_platform.store.loads import Load

Loader = Callable[[Project, Store], list[Load]]


class _Keeping(Progress):
    """Stores the run's loads once every stage has been able to read them."""

    keep_loads: Callable[[], None]

    def checks_passed(self) -> None:
        self.keep_loads()


def load_and_run(project: Project, load: Loader, *, entity: str | None, full: bool, accept: Acceptance) -> None:
    """Wrong input, whether a file or a stage reveals it, leaves no load behind."""
    progress, store = _Keeping(project, entity), Store.open(project)
    _say_if_waiting(store)
    with (
        recorded_run(project, store) as record,
        writing(project, store),
        store.loads.provisional() as keep,
        ThreadPoolExecutor() as checking,
    ):
        progress.keep_loads = keep
        checking.submit(_check_current, store)
        start_validator(project_steps(project))
        with console.status("Loading"), ThreadPoolExecutor() as aside:
            aside.submit(_start_libraries, store)
            progress.loaded(load(project, store))
        from mdm_platform.orchestration.building import materialize
        from mdm_platform.orchestration.keys import Names
        from mdm_platform.orchestration.session import Options, Session

        try:
            with _showing_hold(store), console.status("Resolving"):
                materialize(Session(project, Names(), Options(accept, full, load=False), progress, store, record))
        except CheckFailedError:
            keep()
            raise
        except InputError:
            store.drafts.discard()
            raise


def _start_libraries(store: Store) -> None:
    """For the core that reading a file leaves idle. The run repeats all this, and reports any failure."""
    from mdm_platform.orchestration.instance import open_instance

    open_instance(store).dispose()
    import_module("splink")


def _check_current(store: Store) -> None:
    """The run checks its parent's files, and then finds their checksums remembered."""
    if current := store.snapshots.current():
        list(checksums.damage_in(current.folder))


def _say_if_waiting(store: Store) -> None:
    try:
        with store.writer_lock().acquire(timeout=0):
            pass
    except Timeout:
        console.print("Waiting for another run to finish.")


@contextmanager
def _showing_hold(store: Store) -> Iterator[None]:
    try:
        yield
    except RunHeldError:
        if held := store.held.get():
            console.print()
            show_plan(Plan.model_validate(held.report), console)
            for line in fault_lines(at_fault(store, held)):
                console.print(line)
        raise
