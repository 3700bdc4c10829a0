import json

import jsonschema
import pytest

from tests.support.paths import ROOT


@pytest.mark.parametrize("kind", ["baseline", "cases", "config", "report"])
def test_the_published_schema_is_the_one_that_the_reader_gives(cli, kind):
    printed = cli("schema", kind).stdout
    assert printed == (ROOT / f"schemas/{kind}.schema.json").read_text(), "run ./dev format"
    jsonschema.Draft202012Validator.check_schema(json.loads(printed))


def test_an_unknown_kind_is_refused(cli):
    refused = cli("schema", "confg")
    assert (refused.code, "config" in refused.stderr) == (2, True)
