"""A process group written in Python, with two collectives that are done when they return."""

from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch._C._distributed_c10d import _create_work_from_future

from .memory import DEVICE_NAME


class Group(dist.ProcessGroup):
    def __init__(self, store: Any, rank: int, size: int, timeout: timedelta) -> None:
        super().__init__(rank, size)  # type: ignore[call-arg, arg-type]
        self._hosts: Any = dist.ProcessGroupGloo(store, rank, size, timeout)

    def _on_hosts(self, collective: Any, tensors: list[torch.Tensor], options: Any) -> Any:
        hosts = [tensor.cpu().contiguous() for tensor in tensors]
        collective(hosts, options).wait()
        future: Any = torch.futures.Future()
        future.set_result([tensor.copy_(host) for tensor, host in zip(tensors, hosts, strict=True)])
        return _create_work_from_future(future)

    def broadcast(self, tensors: list[torch.Tensor], options: Any) -> Any:  # type: ignore[override]
        return self._on_hosts(self._hosts.broadcast, tensors, options)

    def allreduce(self, tensors: list[torch.Tensor], options: Any) -> Any:  # type: ignore[override]
        return self._on_hosts(self._hosts.allreduce, tensors, options)


def register_collectives() -> None:
    dist.Backend.register_backend(DEVICE_NAME, Group, devices=[DEVICE_NAME])
