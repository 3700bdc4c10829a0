"""PyTorch's own errors, which unlike a backend's can be held to their wording."""

from collections.abc import Callable

from openreg_conform.probes import Probe


def expect_error(
    probe: Probe, label: str, action: Callable[[], object], kind: type[Exception], words: str
) -> None:
    expected = f"{kind.__name__} that says '{words}'"
    with probe.step(label):
        try:
            action()
        except kind as error:
            probe.expect(words in str(error), f"it raises {expected}", str(error))
        else:
            probe.fail(expected, "no exception")
