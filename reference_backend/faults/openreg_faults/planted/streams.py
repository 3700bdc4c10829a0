from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import torch

from ..edits import Package, fault, patch


@fault
def module_synchronize_does_nothing(package: Package) -> None:
    package.attributes["synchronize"] = lambda device=None: None


@fault
def module_stream_context_does_nothing(package: Package) -> None:
    package.attributes["stream"] = nullcontext


@fault
def stream_context_forgets_exceptions(package: Package) -> None:
    @contextmanager
    def context(stream: torch.Stream) -> Iterator[None]:
        stream.__enter__()
        yield
        stream.__exit__(None, None, None)

    package.attributes["stream"] = context


@fault
def module_stream_is_not_a_class(package: Package) -> None:
    package.attributes["Stream"] = None


@fault
def current_stream_is_a_bare_id(package: Package) -> None:
    real = package.attributes["current_stream"]
    package.attributes["current_stream"] = lambda device=None: SimpleNamespace(
        stream_id=real(device).stream_id
    )


@fault
def set_stream_keeps_the_device(package: Package) -> None:
    real = torch.accelerator.set_stream

    def set_stream(stream: torch.Stream) -> None:
        with torch.accelerator.device_index(stream.device_index):
            real(stream)

    package.afterwards.append(lambda: patch(torch.accelerator, "set_stream", set_stream))
