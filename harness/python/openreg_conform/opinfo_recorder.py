"""The host's MODE `recorder` (see harness/protocol/protocol.h). Each sample set gets a process."""

import faulthandler
import gc
import json
import mmap
import os
import signal
import sys
import traceback
import warnings
from pathlib import Path
from typing import NoReturn

import torch

from openreg_conform import opinfo
from openreg_conform._native import STACK_SIGNAL, OpInfoRecorder
from openreg_conform.further_samples import FurtherSamples
from openreg_conform.probes import valid_text

MOST_PROCESSES = 8
NOTE_BYTES = 2048


class RecordingError(Exception):
    """The arguments are the cause and the next step."""


class Recording:
    def __init__(self, answers: int, folder: str, sample_sets: list[str]) -> None:
        self.answers = answers
        self.folder = folder
        self.sample_sets = sample_sets
        try:
            self.entries = opinfo.load_entries()
            self.further = FurtherSamples()
        except Exception as error:
            cause = f"importing PyTorch's OpInfo database in {sys.executable} raised {error!r}"
            raise RecordingError(cause, f"Check that it can import {opinfo.DATABASE}.") from error
        self.sources = opinfo.source_files()

    def record_sample_set(self, sample_set: str, note: mmap.mmap) -> None:
        recorder = OpInfoRecorder(sample_set)
        for entry in self.entries:
            label = f"{opinfo.name_of(entry)} ({sample_set})"
            leave_note(note, f"in the samples of {label}")
            # Fails once the supervisor is gone, and so ends this process.
            answer(self.answers, "recording", entry=label, total=len(self.entries) * len(self.sample_sets))
            opinfo.record_entry(recorder, entry, sample_set)
        if not recorder.operators():
            raise RuntimeError("no sample made a call")
        if sample_set != opinfo.INVALID:
            leave_note(note, f"in the samples of lists, modules and optimizers ({sample_set})")
            self.further.record(recorder, sample_set)
        recorder.write(self.folder, self.sources)

    def become_sample_set(self, sample_set: str, note: mmap.mmap) -> NoReturn:
        try:
            self.record_sample_set(sample_set, note)
            os._exit(0)
        except BaseException as error:
            leave_note(note, f"after {traceback.format_exception_only(error)[-1].strip()}")
        finally:
            os._exit(1)

    def run(self) -> None:
        waiting = list(self.sample_sets)
        running: dict[int, tuple[str, mmap.mmap]] = {}
        width = min(len(os.sched_getaffinity(0)), MOST_PROCESSES)
        while waiting or running:
            if waiting and len(running) < width:
                sample_set, note = waiting.pop(0), mmap.mmap(-1, NOTE_BYTES)
                running[os.fork() or self.become_sample_set(sample_set, note)] = sample_set, note
                continue
            child, status = os.wait()
            if child in running:
                require_success(status, *running.pop(child))


def leave_note(note: mmap.mmap, text: str) -> None:
    """In shared memory, which outlives a crash."""
    note[:] = valid_text(text).encode()[:NOTE_BYTES].ljust(NOTE_BYTES)


def require_success(status: int, sample_set: str, note: mmap.mmap) -> None:
    if code := os.waitstatus_to_exitcode(status):
        ending = "stopped" if code > 0 else f"died of signal {-code} ({signal.strsignal(-code)})"
        last_note = note[:].decode(errors="replace").strip()
        raise RecordingError(
            f"the recording of {sample_set} {ending} {last_note}", "No backend was loaded in it."
        )


def answer(descriptor: int, kind: str, **fields: object) -> None:
    # One short write, which the pipe keeps apart from those of the other sets.
    os.write(descriptor, json.dumps({"type": kind, **fields}).encode() + b"\n")


def serve(folder: Path) -> NoReturn:
    faulthandler.register(STACK_SIGNAL)
    with (folder / "requests").open("rb") as requests:
        request = json.loads(requests.readline())
    answers = os.open(folder / "answers", os.O_WRONLY)
    warnings.simplefilter("ignore")
    # A thread pool would hang the forks.
    torch.set_num_threads(1)
    try:
        recording = Recording(answers, request["folder"], request["sample_sets"])
        # This fills new tensors, so that no recording holds stray memory.
        torch._C._set_deterministic_algorithms(True, warn_only=True)
        gc.freeze()
        recording.run()
        answer(answers, "recording", finished=True)
    except RecordingError as error:
        cause, next_step = map(valid_text, error.args)
        answer(answers, "failed", cause=cause, next_step=next_step)
    os._exit(0)
