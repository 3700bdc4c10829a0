"""A run in the background, which other processes can follow through a folder."""

import json
import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from openreg_conform.program import program

POLL_SECONDS = 0.02
OUTPUT_KEPT = 4000


class Event(NamedTuple):
    id: str
    status: str
    message: str
    text: str


class BackgroundRun:
    def __init__(self, folder: Path, flags: Sequence[str]) -> None:
        self._folder = folder
        with (folder / "output").open("wb") as output:
            self._process = subprocess.Popen(
                [program(), "run", *flags, "--events", folder / "events"],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self._watcher = threading.Thread(target=self._announce_exit, daemon=True)
        self._watcher.start()

    def _announce_exit(self) -> None:
        partial = self._folder / "exit.partial"
        partial.write_text(str(self._process.wait()))
        partial.rename(self._folder / "exit")

    def stop(self) -> None:
        self._process.terminate()
        self._watcher.join()


class Follower:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._events: dict[str, Event] = {}
        self._offset = 0

    def _read_events(self) -> None:
        try:
            with (self._folder / "events").open("rb") as file:
                file.seek(self._offset)
                whole = file.read().rpartition(b"\n")[0]
        except FileNotFoundError:
            return
        self._offset += len(whole) + 1 if whole else 0
        for record in map(json.loads, whole.splitlines()):
            if "id" in record:
                self._events[record["id"]] = Event(*(record[key] for key in Event._fields))

    def _has_ended(self) -> bool:
        return (self._folder / "exit").exists() or not self._folder.exists()

    def wait_for(self, id: str) -> Event | None:
        """None when the run ended without that case."""
        while id not in self._events:
            ended = self._has_ended()
            self._read_events()
            if ended:
                break
            if id not in self._events:
                time.sleep(POLL_SECONDS)
        return self._events.get(id)

    def wait_for_exit(self) -> int:
        while not self._has_ended():
            time.sleep(POLL_SECONDS)
        return int((self._folder / "exit").read_text())

    def last_output(self) -> str:
        return (self._folder / "output").read_text(encoding="utf-8", errors="replace")[-OUTPUT_KEPT:]
