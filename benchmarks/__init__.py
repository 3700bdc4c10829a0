"""Each module here, but for the helpers in `measure`, has a `run(bench)`.

docs/explanation/performance.md has the figures.
"""
