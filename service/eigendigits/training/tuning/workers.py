"""Runs trials, on this machine's cores or on a Dask cluster. Outcomes come as they are ready."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias

from joblib import Parallel, delayed

from eigendigits.errors import EigenDigitsError, require_extra
from eigendigits.intake.preprocess import ImageSettings
from eigendigits.numerics.threads import thread_count
from eigendigits.training.examples import Examples
from eigendigits.training.tuning.trials import Outcome, Trial, run_trial

Runner: TypeAlias = Callable[[Sequence[Trial], Mapping[ImageSettings, Examples]], Iterator[Outcome]]

_PATIENCE = "15s"


@contextmanager
def workers(jobs: int | None, scheduler: str | None) -> Iterator[Runner]:
    """Connect to the scheduler, if there is one, and give the function that runs trials."""
    if not scheduler:
        yield partial(_on_cores, jobs or thread_count())
        return
    if jobs:
        raise EigenDigitsError(
            "give --jobs or --scheduler, not both: a cluster has its own workers"
        )
    require_extra("distributed", "dask", "--scheduler needs Dask")
    import dask
    from distributed import Client

    try:
        client = Client(scheduler, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EigenDigitsError(
            f"no Dask scheduler answers at {scheduler!r} ({error}); "
            "give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786"
        ) from None
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        try:
            client.wait_for_workers(1, _PATIENCE)
        except TimeoutError:
            raise EigenDigitsError(
                f"the scheduler has no workers; start some with: dask worker {scheduler}"
            ) from None
        yield partial(_on_cluster, client)


def _on_cores(
    jobs: int, trials: Sequence[Trial], data: Mapping[ImageSettings, Examples]
) -> Iterator[Outcome]:
    parallel = Parallel(min(jobs, len(trials)) or 1, return_as="generator_unordered", batch_size=1)
    try:
        yield from parallel(delayed(run_trial)(trial, data[trial.image]) for trial in trials)
    except BrokenExecutor:
        raise EigenDigitsError(
            "a worker process was killed, perhaps for lack of memory; "
            "run again with fewer --jobs to go on from here"
        ) from None


def _on_cluster(
    client: Any, trials: Sequence[Trial], data: Mapping[ImageSettings, Examples]
) -> Iterator[Outcome]:
    from distributed import as_completed

    # Scattered data, which joblib's Dask backend would use, dies with the worker that holds it.
    # The result of a task is made again.
    held = {image: client.submit(partial(Examples, *data[image]), pure=False) for image in data}
    pending = {
        client.submit(partial(run_trial, trial), held[trial.image], pure=False): trial
        for trial in trials
    }
    for future in as_completed(pending, loop=client.loop):
        try:
            outcome = future.result()
        except (CancelledError, OSError):
            raise EigenDigitsError("the scheduler was lost; run again to go on from here") from None
        except Exception as error:  # such as a trial that has killed worker after worker
            outcome = pending[future].failed(error)
        yield outcome
