"""eigendigits serve"""

from typing import Annotated

from typer import Option

from eigendigits.cli import flags


def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    grpc_port: Annotated[
        int | None, Option(min=1, max=65535, help="Also serve the inference protocol over gRPC.")
    ] = None,
    workers: Annotated[int, Option(min=1, metavar="N", help="Processes; one a core at most.")] = 1,
    model: flags.ModelName = None,
    models: flags.Models = None,
    as_json: flags.AsJson = False,
) -> None:
    """Serve the registry's models. Its logs are always JSON."""
    from eigendigits.api import server

    server.serve(host, port, workers, str(models) if models else None, model, grpc_port)
