"""Each module here, but for the helpers in `measure`, has a `run(bench)`. See docs/explanation/performance.md."""
