name: openreg-conform
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pytorch=2.14.1=cpu_mkl*
  - numpy
  - cxx-compiler
  # With a precompiled header Clang compiles a libtorch file in a third of GCC's time.
  - clangxx=22
  - compiler-rt=22
  - cmake
  - ninja
  - ccache
  - cli11
  - nlohmann_json
  - rapidjson
  - pybind11
  - catch2=3
  - scikit-build-core
  - uv
  - pytest
  - pytest-xdist
  - jsonschema
  - playwright-python
  - pyyaml
  - actionlint
  - shellcheck
  - ruff
  - mypy
  - clang-tools=22
