"""Progress bars for the stages of training, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress


@contextmanager
def stage(name: str, total: float | None, *, shown: bool) -> Iterator[Callable[[float], None]]:
    """Show a bar on a terminal or in Jupyter, and yield a function that takes how much is done."""
    console = Console(stderr=True)
    if not shown or not (console.is_terminal or console.is_jupyter):
        yield lambda done: None
        return
    with Progress(console=console, redirect_stdout=False, redirect_stderr=False) as bars:
        task = bars.add_task(name, total=total)
        yield lambda done: bars.update(task, completed=done)
        bars.update(task, total=1, completed=1)  # A stage may need fewer steps than foreseen.
