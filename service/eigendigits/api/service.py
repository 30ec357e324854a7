"""What one worker's routes share."""

from collections.abc import Callable

from starlette.requests import Request

from eigendigits.api.admission import Budget
from eigendigits.api.costs import Cost, decoding_cost, reply_cost
from eigendigits.api.json_arrays import read_array, split_list
from eigendigits.api.keys import Keys
from eigendigits.api.metrics import Metrics
from eigendigits.api.options import Options
from eigendigits.api.queues import Outcome, Queues
from eigendigits.api.settings import ServiceSettings
from eigendigits.api.shelf import Served, Shelf
from eigendigits.api.uploads import receive_body
from eigendigits.errors import BadValueError, DigestError
from eigendigits.intake.pictures import Pictures
from eigendigits.model.registry import Registry, parse_reference


class Service:
    def __init__(self, settings: ServiceSettings) -> None:
        self.settings = settings
        self.default = parse_reference(settings.model)
        self.keys = Keys(settings)
        self.metrics = Metrics()
        self.budget = Budget(settings.memory_budget_bytes)
        self.queues = Queues(settings.max_queue, self.metrics.queue_depth)
        registry = Registry(settings.models)
        self.shelf = Shelf(registry, settings.pinned_versions, self.metrics.load_failures.inc)

    def warm(self) -> None:
        """Load every current model and compile every kernel. Only the default model must load."""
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

    async def receive(self, request: Request, limit: int) -> bytes:
        patience, ticket = self.settings.stall_seconds, request.scope["ticket"]
        return await receive_body(request, limit, patience, ticket)

    def answering_cost(
        self, served: Served, pictures: Pictures, count: int, reply_bytes: int, inline: bool
    ) -> Cost:
        """Check the limits on pixels and on the reply, given its size for each image."""
        height, width = size = served.model.size
        reply = reply_cost(count * reply_bytes, self.settings)
        decoding = decoding_cost(pictures, size, self.settings, inline)
        return Cost(
            reply.memory + decoding.memory + 2 * count * height * width,
            reply.seconds + decoding.seconds + count * served.seconds,
        )

    async def run(self, request: Request, cost: Cost, work: Callable[[], Outcome]) -> Outcome:
        request.scope["ticket"].reserve(cost.memory)
        return await self.queues.run(cost.seconds, work)


def service_of(request: Request) -> Service:
    service: Service = request.scope["app"].state.service
    return service
