"""Writes docs/requirements.md and docs/capabilities.md from the catalog. `./dev format` runs it."""

import json
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PROFILES = ("core", "inference", "training", "full")

OPENING = """# Requirements

Generated from `cases/` by `./dev format`. `openreg-conform explain SLUG` adds why a requirement matters, the
usual fix and its cases. A [profile](verdicts.md#profiles) is met when its `must` requirements hold, and those
of the profiles before it.
"""

CAPABILITIES = """# Capabilities

Generated from `cases/` by `./dev format`. Each is settled by its check before the cases that need it,
unless the [config](config.md#declared-capabilities) declares it absent. The last column is the first profile
that needs it.
"""

Record = dict[str, Any]


def table(header: list[str], rows: list[list[str]]) -> str:
    cells = [[cell.replace("|", "\\|").replace("<", "&lt;") for cell in row] for row in rows]
    lines = ["| " + " | ".join(row) + " |" for row in [header, *cells]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]]) + "\n"


def capability_rows(cases: list[Record], requirements: dict[str, Record]) -> list[list[str]]:
    rows = []
    for case in cases:
        if provides := case.get("provides"):
            names = [provides] if isinstance(provides, str) else case["matrix"][provides["parameter"]]
            requirement = requirements[case["requirement"]]
            profile = requirement.get("profile", "full") if requirement["level"] == "must" else "none"
            rows.append([", ".join(f"`{name}`" for name in names), f"`{case['id']}`", profile])
    return sorted(rows, key=lambda row: ((*PROFILES, "none").index(row[2]), row[0]))


def render() -> dict[Path, str]:
    files = [json.loads(file.read_text()) for file in sorted((ROOT / "cases").rglob("*.json"))]
    requirements = {entry["slug"]: entry for file in files for entry in file.get("requirements", [])}
    cases = [case for file in files for case in file.get("cases", [])]
    area_of = {case["requirement"]: case["id"].partition(".")[0] for case in reversed(cases)}

    by_area: dict[str, list[list[str]]] = {}
    for slug, entry in requirements.items():
        row = [f"`{slug}`", entry["level"], entry.get("profile", "full"), entry["statement"]]
        by_area.setdefault(area_of.get(slug, "ops"), []).append(row)

    capabilities = table(["Capability", "Check", "Needed from"], capability_rows(cases, requirements))
    sections = [OPENING]
    for area, rows in sorted(by_area.items()):
        sections += [f"## {area}\n", table(["Requirement", "Level", "Profile", "What holds"], rows)]
    return {
        ROOT / "docs/requirements.md": "\n".join(sections),
        ROOT / "docs/capabilities.md": f"{CAPABILITIES}\n{capabilities}",
    }


if __name__ == "__main__":
    for page, text in render().items():
        page.write_text(text)
