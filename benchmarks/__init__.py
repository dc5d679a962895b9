"""Data sources, the runner, statistics, reports and commands."""

import sys
from pathlib import Path

# People keep a models.py or features.py beside their data, and Python looks there first.
sys.path.insert(0, str(Path(__file__).parent.parent))
try:
    import features
    import models
finally:
    del sys.path[0]

for _package in (features, models):
    if Path(_package.__file__ or "").parent.parent != Path(__file__).parent.parent:
        raise ImportError(
            f"foldboard needs the name {_package.__name__!r}, which {_package.__file__} has "
            "taken. Rename that file."
        )
