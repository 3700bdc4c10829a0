"""Says what a planted fault is, or lists them all and exits with 2."""

import json
import sys
from pathlib import Path

TABLE = Path(__file__).resolve().parent.parent / "reference_backend/faults/table"


def main(name: str) -> int:
    summaries = {}
    for file in sorted(TABLE.glob("*.json")):
        table = json.loads(file.read_text())
        for entry_name, entry in {**table.get("faults", {}), **table.get("reduced", {})}.items():
            # One with a package of its own is run with --backend; OPENREG_FAULT cannot choose it.
            if "backend" not in entry:
                summaries[entry_name] = entry["summary"]
    if name in summaries:
        print(f"{name}: {summaries[name]}")
        return 0
    for known, summary in summaries.items():
        print(f"  {known}: {summary}", file=sys.stderr)
    print(f"dev: there is no fault named '{name}'; the faults are listed above", file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
