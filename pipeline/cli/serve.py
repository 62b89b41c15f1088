"""The command that serves models."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simmt.pipeline.cli.translation import Precision, TrustCode, Weights

MOST_SAMPLES = 10
Port = Annotated[int, Option(min=0, max=65535, help="With 0, any free port.")]
Host = Annotated[
    str, Option(help="The address to listen on. 0.0.0.0 lets anyone on the network in.")
]
AllowedHosts = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="A proxy's host name, under which the server is reached."),
]


def serve(
    models: Annotated[
        list[Path],
        Argument(metavar="MODEL...", help="Models' folders. The page shows them side by side."),
    ],
    port: Port = 8000,
    host: Host = "127.0.0.1",
    samples: Annotated[
        list[Path] | None,
        Option(
            metavar="IMAGE_OR_DIR",
            help=f"Pictures for the page to offer, up to {MOST_SAMPLES}. It may be repeated.",
        ),
    ] = None,
    max_streams: Annotated[int, Option(min=1, help="How many streams may be open at once.")] = 64,
    allow_host: AllowedHosts = None,
    weights: Weights = None,
    trust_code: TrustCode = False,
    precision: Precision = "float32",
) -> None:
    """Serve models over HTTP and a WebSocket, with a page on which to try them.

    It prints the page's address when it is ready. The API is described at /docs.

    \b
    Example:
      simmt serve results/models/de/mmt-sup-ft-butd-1 results/models/de/nmt-1 \\
        --samples data/demo/images
    """
    import gc

    from simmt.common.console import notice
    from simmt.common.errors import InputError
    from simmt.pipeline.corpus.image_files import find_images
    from simmt.pipeline.runtime.machine import Machine
    from simmt.pipeline.tools.server.app import make_app
    from simmt.pipeline.tools.server.limits import Limits
    from simmt.pipeline.tools.server.running import guarded_server, host_of, is_private, listen
    from simmt.pipeline.tools.server.service import Service, load_models

    machine = Machine.from_environment(os.environ)
    offered = list(find_images(samples or []).values())[:MOST_SAMPLES]
    if samples and not offered:
        raise InputError(f"{samples[0]} holds no pictures. Give --samples a folder that does.")
    with listen(host, port) as listener:
        loaded = load_models(models, machine.device, weights, trust_code, precision)
        service = Service(loaded, Limits(streams=max_streams), machine.workers)
        server = guarded_server(
            make_app(service, offered), service.limits, listener, allow_host or []
        )
        gc.freeze()  # or each full collection would stop all streams, to look through the libraries
        if not is_private(listener):
            notice("Anyone who can reach this machine can use the server. It has no passwords.")
        notice("The server is ready. Open this address in a browser, and stop it with Ctrl-C.")
        print(f"http://{host_of(listener)}:{listener.getsockname()[1]}/", flush=True)
        server.run([listener])
