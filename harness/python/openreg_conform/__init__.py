"""Runs openreg-conform, reads its reports, and records or shadows programs. It imports no PyTorch itself."""

from openreg_conform.program import HarnessError, UsageError, list_cases, run
from openreg_conform.recorder import record
from openreg_conform.report import Report, Result, read_report
from openreg_conform.shadowing import shadow

__all__ = [
    "HarnessError",
    "Report",
    "Result",
    "UsageError",
    "list_cases",
    "read_report",
    "record",
    "run",
    "shadow",
]
