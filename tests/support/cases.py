"""Writes folders for --cases."""

import json
import textwrap


def write_cases(folder, cases, probes, level="must"):
    """Writes `cases`, a dict from id to the case's other keys, under one requirement for each area.

    `probes` is Python source. A case's probe is the function named like the end of its id, unless the
    case says "python" or "probe".
    """
    folder.mkdir(parents=True, exist_ok=True)
    areas = sorted({id.partition(".")[0] for id in cases})
    requirements = [
        {
            "slug": f"{area}-holds",
            "level": level,
            "statement": f"What {area} claims is so.",
            "symbol": "c10::DeviceType::PrivateUse1",
            "advice": f"Mend the {area}.",
        }
        for area in areas
    ]
    entries = []
    for id, keys in cases.items():
        area, _, name = id.partition(".")
        probe = {} if "probe" in keys else {"python": f"probes.{name}"}
        entries.append({"id": id, "requirement": f"{area}-holds", **probe, **keys})
    (folder / "cases.json").write_text(
        json.dumps({"format": 1, "requirements": requirements, "cases": entries})
    )
    (folder / "probes.py").write_text(textwrap.dedent(probes))
    return folder
