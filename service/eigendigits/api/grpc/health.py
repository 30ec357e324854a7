"""The standard health service, grpc.health.v1, which needs no key."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from grpc import StatusCode
from grpc_health.v1 import health_pb2
from grpc_health.v1.health_pb2_grpc import HealthServicer

from eigendigits.api.grpc.messages import SERVICE
from eigendigits.api.grpc.methods import is_ready
from eigendigits.serving.engine import Engine
from eigendigits.serving.model_cache import POLL_SECONDS

HEALTH = health_pb2.DESCRIPTOR.services_by_name["Health"]
"""Its methods are those of the library's release: `List` came in 1.85."""

_SERVICES = "", SERVICE


class HealthService(HealthServicer):  # type: ignore[misc]
    """Unlike the library's ready-made servicer, it ends a watch when a drain begins."""

    def __init__(self, engine: Engine, draining: asyncio.Event) -> None:
        self._engine, self._draining = engine, draining

    async def Check(self, request: Any, call: Any) -> Any:  # noqa: N802
        if request.service not in _SERVICES:
            await call.abort(StatusCode.NOT_FOUND, f'the services are "" and {SERVICE}')
        return await self._status(request.service)

    async def List(self, request: Any, call: Any) -> Any:  # noqa: N802
        statuses = {service: await self._status(service) for service in _SERVICES}
        return health_pb2.HealthListResponse(statuses=statuses)

    async def Watch(self, request: Any, call: Any) -> AsyncIterator[Any]:  # noqa: N802
        last = None
        while True:
            is_last = self._draining.is_set()
            if last != (last := await self._status(request.service)):
                yield last
            if is_last:
                return
            await asyncio.sleep(POLL_SECONDS)

    async def _status(self, service: str) -> Any:
        if service not in _SERVICES:
            return health_pb2.HealthCheckResponse(status="SERVICE_UNKNOWN")
        is_serving = not self._draining.is_set() and await is_ready(self._engine)
        return health_pb2.HealthCheckResponse(status="SERVING" if is_serving else "NOT_SERVING")
