"""The parts of `python -m benchmarks.speed`. Our side is always a whole process."""
