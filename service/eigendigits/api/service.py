"""What one worker's routes share."""

from collections.abc import Awaitable, Callable

from starlette.requests import Request

from eigendigits.api.admission import Budget
from eigendigits.api.batcher import Batcher
from eigendigits.api.costs import Cost
from eigendigits.api.json_arrays import read_array, split_list
from eigendigits.api.keys import Keys
from eigendigits.api.metrics import Metrics
from eigendigits.api.options import Options
from eigendigits.api.queues import Outcome, Queues
from eigendigits.api.settings import ServiceSettings
from eigendigits.api.shelf import Served, Shelf
from eigendigits.errors import BadValueError, DigestError
from eigendigits.model.registry import Registry, parse_reference
from eigendigits.numerics.threads import thread_count


class Service:
    def __init__(self, settings: ServiceSettings) -> None:
        self.settings = settings
        self.default = parse_reference(settings.model)
        self.keys = Keys(settings)
        self.metrics = Metrics()
        self.batcher = Batcher(self.metrics)
        self.budget = Budget(settings.memory_budget_bytes)
        self.queues = Queues(settings.max_queue, self.metrics.queue_depth)
        registry = Registry(settings.models)
        self.shelf = Shelf(registry, settings.pinned_versions, self.metrics.load_failures.inc)

    def warm(self) -> None:
        """Load every current model and compile every kernel. Only the default model must load."""
        thread_count()
        self.shelf.fetch(*self.default)
        self.shelf.refresh()
        read_array(split_list(memoryview(b"[[0]]"), 1)[0])

    async def choose(self, request: Request, options: Options) -> Served:
        """Return the model that a request asks for."""
        named = isinstance(options.model, str)
        name, version = parse_reference(str(options.model)) if named else self.default
        if options.version and named and version not in (None, options.version):
            raise BadValueError("model and version name different versions; give only one")
        served = await self.shelf.get(name, options.version or version)
        identity = request.scope["model"] = served.model.identity
        if isinstance(options.digest, str) and options.digest != identity.digest:
            raise DigestError(f"{identity} has another digest: {identity.digest}")
        return served

    def run(self, request: Request, cost: Cost, work: Callable[[], Outcome]) -> Awaitable[Outcome]:
        request.scope["ticket"].reserve(cost.held, cost.scratch)
        return self.queues.run(cost.seconds, work)


def service_of(request: Request) -> Service:
    service: Service = request.scope["app"].service
    return service
