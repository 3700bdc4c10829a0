"""The rules of docs/contributing/architecture.md that the compiler does not enforce."""

import collections
import re

from tests.support.paths import ROOT


def sources(*folders):
    files = [
        file for folder in folders for file in (ROOT / folder).rglob("*") if file.suffix in (".h", ".cpp")
    ]
    assert files
    return {file.relative_to(ROOT): file.read_text() for file in files}


def test_no_class_is_defined_twice():
    names = collections.Counter(
        name
        for text in sources("cli", "harness", "reports").values()
        for name in re.findall(r"^(?:struct|class|enum class) (\w+)(?: :[^;{]*)? \{", text, re.M)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_no_area_includes_another():
    for file, text in sources("cases").items():
        assert set(re.findall(r'#include "cases/(\w+)/', text)) <= {file.parts[1]}, file


def test_only_the_device_folder_names_a_device_type():
    named = re.compile(r"kPrivateUse1|::\w*PrivateUse1|privateuse(1_|one\()|kCUDA|::\w*CUDA")
    assert {file.parts[1] for file, text in sources("harness").items() if named.search(text)} == {"device"}


def test_the_stages_of_the_engine_include_only_earlier_ones():
    stages = ["program", "generate", "search", "execute", "check", "reproduce", "record"]
    for position, stage in enumerate(stages):
        for file, text in sources(f"harness/operators/{stage}").items():
            assert set(re.findall(r'#include "harness/operators/([\w.]+)', text)) <= {
                *stages[: position + 1]
            }, file
