"""A bar for the step under way, and a line for each finished one, on standard error."""

import contextlib
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from rarebird.cli.terminal import console
from rarebird.engine import Engine
from rarebird.pipeline.graph import Step

_NAME_WIDTH = 18


class Steps:
    """Shows each step of a command."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._console = console(stderr=True)

    def watch(self, step: Step, is_done: bool) -> AbstractContextManager[None]:
        if is_done:
            self._console.print(f"{step.name:<{_NAME_WIDTH}} unchanged", style="dim")
            return contextlib.nullcontext()
        return self.show(step.name)

    @contextlib.contextmanager
    def show(self, name: str, *, quiet: bool = False) -> Iterator[None]:
        started = time.perf_counter()
        columns = (TextColumn(f"{name:<{_NAME_WIDTH}}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        with Progress(*columns, console=self._console, transient=True, disable=not self._console.is_terminal) as bars:
            bar = bars.add_task(name, total=None)
            self._engine.on_progress = lambda n_done, n_tasks: bars.update(bar, completed=n_done, total=n_tasks)
            yield
        if not quiet:
            self._console.print(f"{name:<{_NAME_WIDTH}} {time.perf_counter() - started:7.1f} s")
