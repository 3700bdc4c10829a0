"""Makes operators of the Python functions that case files name as twins."""

import functools
import inspect
import itertools
from pathlib import Path
from typing import Any

import torch

from openreg_conform.probes import import_file

_library = torch.library.Library("conform_twins", "FRAGMENT")
_numbers = itertools.count()


@functools.cache
def define(file: str, function: str, schema: str) -> tuple[str, str]:
    """The new operator's name, and the text of the file."""
    module = import_file(Path(file))
    twin = getattr(module, function)
    parameters = torch._C.parse_schema(schema).arguments

    # The dispatcher leaves out the arguments that have their default values.
    def kernel(*given: Any, **options: Any) -> Any:
        rest = [each.default_value for each in parameters[len(given) :] if not each.kwarg_only]
        defaults = {each.name: each.default_value for each in parameters if each.kwarg_only}
        return twin(*given, *rest, **defaults | options)

    name = f"twin_{next(_numbers)}"
    _library.define(name + schema[schema.index("(") :])
    _library.impl(name, kernel, "CompositeImplicitAutograd")
    return f"{_library.ns}::{name}", inspect.getsource(module)
