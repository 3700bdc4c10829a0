"""What the probes of this area share."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import torch
from openreg_conform.probes import Probe

Result = TypeVar("Result")


def new_graph(**options: Any) -> Any:
    return vars(torch.accelerator)["Graph"](**options)


class Captured(Generic[Result]):
    """A graph of `work`, with what `work` returned while it was captured.

    The work is first run once, as users must, so that no kernel is loaded during the capture. A backend need
    not capture every kernel, so with `may_refuse` an error from the capture ends the case as unsupported.
    """

    result: Result

    def __init__(
        self,
        probe: Probe,
        work: Callable[[], Result],
        *,
        graph: Any = None,
        stream: torch.Stream | None = None,
        may_refuse: bool = True,
        warms_up: bool = True,
    ) -> None:
        self._probe = probe
        self.graph = graph or new_graph()
        self.stream = stream or torch.Stream(probe.device)
        torch.accelerator.synchronize()
        with probe.step("warming up"), self.stream:
            if warms_up:
                work()
        torch.accelerator.synchronize()
        with probe.step("capturing"), self.stream:
            if not may_refuse:
                self._capture(work)
            elif raised := probe.attempt(lambda: self._capture(work)):
                probe.unsupported(f"the work cannot be captured: {raised}")

    def _capture(self, work: Callable[[], Result]) -> None:
        self.graph.capture_begin()
        try:
            self.result = work()
        finally:
            self.graph.capture_end()

    def replay(self) -> None:
        """With all other work finished before and after it."""
        torch.accelerator.synchronize()
        with self._probe.step("replay"):
            self.graph.replay()
        torch.accelerator.synchronize()
