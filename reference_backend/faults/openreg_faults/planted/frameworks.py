"""Faults in what only frameworks ask of the device module."""

import ctypes
from typing import Any

import torch
from openreg_frontend import DEVICE_NAME

from ..edits import Package, fault, patch


@fault
def none_means_the_first_device(package: Package) -> None:
    real = package.attributes["max_memory_allocated"]
    package.attributes["max_memory_allocated"] = lambda device=None: real(device or 0)


@fault
def mem_get_info_needs_an_index(package: Package) -> None:
    real = package.attributes["mem_get_info"]
    package.attributes["mem_get_info"] = lambda device=0: real(int(device))


@fault
def module_empty_cache_does_nothing(package: Package) -> None:
    package.attributes["empty_cache"] = lambda: None


@fault
def memory_cached_counts_allocated_bytes(package: Package) -> None:
    package.attributes["memory_cached"] = package.attributes["memory_allocated"]


@fault
def total_memory_is_in_mebibytes(package: Package) -> None:
    real = package.attributes["get_device_properties"]
    package.attributes["get_device_properties"] = lambda device=None: real(device)._replace(
        total_memory=real(device).total_memory >> 20
    )


@fault
def is_bf16_supported_is_a_constant(package: Package) -> None:
    package.attributes["is_bf16_supported"] = True


@fault
def module_seeds_the_first_device(package: Package) -> None:
    generator_of = package.attributes["_get_generator"]
    package.attributes["manual_seed"] = lambda seed: generator_of(0).manual_seed(seed)


@fault
def all_states_go_to_the_current_device(package: Package) -> None:
    set_state = package.attributes["set_rng_state"]
    package.attributes["set_rng_state_all"] = lambda states: [set_state(state) for state in states]


@fault
def module_state_has_a_header(package: Package) -> None:
    get_state, set_state = package.attributes["get_rng_state"], package.attributes["set_rng_state"]
    header = torch.tensor(list(b"state v1"), dtype=torch.uint8)
    package.attributes["get_rng_state"] = lambda device=None: torch.cat([header, get_state(device)])
    package.attributes["set_rng_state"] = lambda state, device=None: set_state(state[8:].clone(), device)


@fault
def module_state_ends_in_a_short_offset(package: Package) -> None:
    get_state, set_state = package.attributes["get_rng_state"], package.attributes["set_rng_state"]

    def with_offset_moved(state: torch.Tensor, source: int, target: int) -> torch.Tensor:
        moved = torch.zeros(4, dtype=torch.int32)
        moved[[0, 1, target]] = state.view(torch.int32)[[0, 1, source]]
        return moved.view(torch.uint8)

    package.attributes["get_rng_state"] = lambda device=None: with_offset_moved(get_state(device), 2, 3)
    package.attributes["set_rng_state"] = lambda state, device=None: set_state(
        with_offset_moved(state, 3, 2), device
    )


@fault
def default_generators_are_copies(package: Package) -> None:
    indices = range(package.driver.device_count())
    package.attributes["default_generators"] = [
        torch.Generator(f"{DEVICE_NAME}:{index}") for index in indices
    ]


@fault
def lazy_calls_wait_for_an_initialisation_that_is_over(package: Package) -> None:
    package.attributes["_lazy_call"] = [].append


@fault
def module_event_takes_only_its_own_streams(package: Package) -> None:
    class Stream(torch.Stream):
        pass

    class Event(torch.Event):
        def record(self, stream: Any = None) -> None:
            if type(stream) is torch.Stream:
                # C++ casts the argument to the module's class, and follows a pointer that is not there.
                ctypes.string_at(0)
            super().record(stream or torch.accelerator.current_stream())

    package.attributes.update(Stream=Stream, Event=Event)


@fault
def module_set_stream_is_for_its_own_streams(package: Package) -> None:
    package.attributes["set_stream"] = lambda stream: torch.accelerator.set_stream(stream.native)


@fault
def module_default_stream_is_the_current_one(package: Package) -> None:
    package.attributes["default_stream"] = package.attributes["current_stream"]


@fault
def module_stream_defaults_to_the_first_device(package: Package) -> None:
    class Stream(torch.Stream):
        def __new__(cls, device: Any = 0, priority: int = 0) -> "Stream":
            return super().__new__(cls, device, priority=priority)

    package.attributes["Stream"] = Stream


@fault
def storages_have_no_address(package: Package) -> None:
    real = torch.UntypedStorage.data_ptr
    patch(torch.UntypedStorage, "data_ptr", lambda self: real(self) if self.device.type == "cpu" else 0)
