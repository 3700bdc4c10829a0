"""A finished run, as report.json has it."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

FORMAT = 1

Outcome = Literal["pass", "fail", "crash", "timeout", "unsupported", "blocked", "skipped", "error", "not_run"]


@dataclass(frozen=True)
class Result:
    id: str
    area: str
    requirement: str
    level: Literal["must", "should"]
    outcome: Outcome
    expected: bool
    waived: bool
    flaky: bool
    checks: int
    seconds: float
    message: str
    rerun: str
    operator: str | None = None
    calls: int | None = None
    route: Literal["native", "composite", "fallback"] | None = None
    repro: str | None = None
    evidence: Mapping[str, str] = field(default_factory=dict)
    findings: Sequence[Mapping[str, Any]] = ()
    refused: int = 0

    @property
    def is_fault(self) -> bool:
        return self.outcome in ("fail", "crash", "timeout")


@dataclass(frozen=True)
class Report:
    folder: Path
    backend: str
    torch_version: str
    gate: Literal["pass", "fail", "incomplete"]
    reasons: tuple[str, ...]
    profiles: Mapping[str, bool]
    results: Mapping[str, Result] = field(repr=False)
    raw: Mapping[str, Any] = field(repr=False)

    @property
    def passed(self) -> bool:
        return self.gate == "pass"

    @property
    def faults(self) -> list[Result]:
        """Those that a baseline expects are among them."""
        return [result for result in self.results.values() if result.is_fault]


def read_report(run: str | os.PathLike[str]) -> Report:
    """Reads an output folder or its report.json. Raises OSError, or ValueError for what is no report."""
    path = Path(run) / "report.json" if Path(run).is_dir() else Path(run)
    keys = [key.name for key in fields(Result)]
    try:
        raw = json.loads(path.read_bytes())
        if raw["format"] != FORMAT:
            raise ValueError(f"it has format {raw['format']!r}, and this version reads {FORMAT}")
        results = [Result(**{key: entry[key] for key in keys if key in entry}) for entry in raw["results"]]
        return Report(
            folder=path.parent,
            backend=raw["backend"]["name"],
            torch_version=raw["host"]["torch_version"],
            gate=raw["verdict"]["gate"],
            reasons=tuple(raw["verdict"]["reasons"]),
            profiles=raw["verdict"]["profiles"],
            results={result.id: result for result in results},
            raw=raw,
        )
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path}: not a usable report: {type(error).__name__}: {error}") from error
