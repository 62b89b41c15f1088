"""A training's curves while it runs. They are no output of its stage, and decide no result."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean

from simmt.common.atomic import remove
from simmt.common.console import notice
from simmt.pipeline.plan import paths
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.training.state import State

LOSS_EVERY = 50  # steps

Log = Callable[[int, dict[str, float]], None]  # takes a step, and values by their names


class Curves:
    """Follows a state. A run that goes on from a checkpoint first draws its past validations."""

    def __init__(self, logs: list[Log]) -> None:
        self._logs, self._validations = logs, 0

    def update(self, state: State) -> None:
        for row in state.curve[self._validations :]:
            self._log(row.step, loss=row.translation_loss, val_score=row.score)
        self._validations = len(state.curve)
        if state.step % LOSS_EVERY == 0 and (recent := state.recent_losses[-LOSS_EVERY:]):
            self._log(state.step, loss=fmean(translation for translation, _ in recent))

    def _log(self, step: int, **values: float) -> None:
        for log in self._logs:
            log(step, values)


@contextmanager
def live_curves(name: str, machine: Machine) -> Iterator[Curves]:
    """`name` is a relative path. Curves that an earlier training left under it are replaced."""
    workspace, logs = machine.cache.workspace, []
    with ExitStack() as stack:
        if (workspace / ".dvc").is_dir():  # elsewhere, DVCLive would start a DVC project
            logs.append(stack.enter_context(_dvclive(workspace, name)))
            if find_spec("tensorboard"):
                runs = (machine.home or workspace) / paths.TENSORBOARD / machine.experiment
                logs.append(stack.enter_context(_tensorboard(runs / name)))
        yield Curves(logs)


@contextmanager
def _dvclive(workspace: Path, name: str) -> Iterator[Log]:
    from dvclive.live import Live
    from scmrepo.exceptions import SCMError

    class LiveWithPlotsApart(Live):
        """dvc.yaml plots every file in one folder, so DVCLive's summary must lie outside it."""

        @property
        def plots_dir(self) -> str:
            return str(workspace / paths.LIVE_PLOTS / name)

    folder = workspace / paths.LIVE / "latest" / name
    try:
        live = LiveWithPlotsApart(str(folder), save_dvc_exp=False, dvcyaml=None)
    except SCMError as error:
        notice(f"DVCLive draws no curves, as it needs a git commit ({error}). Make one.")
        yield lambda step, values: None
        return
    with live:

        def log(step: int, values: dict[str, float]) -> None:
            live.step = step
            for key, value in values.items():
                live.log_metric(key, value)
            live.sync()  # type: ignore[no-untyped-call]

        yield log


@contextmanager
def _tensorboard(folder: Path) -> Iterator[Log]:
    from tensorboard.summary import Writer  # type: ignore  # it is optional, and has no types

    remove(folder)
    with closing(Writer(str(folder))) as writer:

        def log(step: int, values: dict[str, float]) -> None:
            for key, value in values.items():
                writer.add_scalar(key, value, step)
            writer.flush()

        yield log
