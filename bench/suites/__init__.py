"""Each module has `run(bench: Bench)`, which prints its figures. `python -m bench` finds them by itself."""
