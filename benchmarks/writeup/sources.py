"""The competition's rows: Kaggle's own, or the generated stand-in."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from foldboard.benchmarks.data.sources import Source, Sources, locate
from foldboard.benchmarks.limits import check_memory
from foldboard.benchmarks.options import DataOptions
from foldboard.benchmarks.writeup import standin
from foldboard.features import writeup
from foldboard.features.errors import InputError

COMPETITION = "tabular-playground-series-may-2022"
STAND_IN = "stand-in"
BYTES_A_GENERATED_ROW = 400


def locate_any(options: DataOptions) -> Sources:
    """As `locate`, and also the stand-in for no data and the competition's files for `kaggle`."""
    if options.data is None:
        return _stand_in(options)
    if isinstance(options.data, str) and options.data == "kaggle":
        return locate(replace(options, data=_download()))
    return locate(options)


def _stand_in(options: DataOptions) -> Sources:
    rows = options.rows or standin.DEFAULT_ROWS
    check_memory(rows * BYTES_A_GENERATED_ROW, f"Generating {rows:,} rows")
    label, names = "The stand-in", ["id", *writeup.SOURCE_COLUMNS]
    train = Source(label, [*names, "target"], lambda: standin.generate(rows), Path("/", STAND_IN))
    test = Source(label, names, lambda: standin.generate(rows, test=True)[names], None)
    if options.test is not None:
        test = Source.of(options.test, "The test table", options.encoding)
    extra = None
    if options.extra is not None:
        extra = Source.of(options.extra, "The extra table", options.encoding)
    sample = Source.of(pd.DataFrame({"id": [0], "target": [0.5]}))
    return Sources(STAND_IN, train, test, sample, extra, generated=True)


def _download() -> Path:
    try:
        import kagglehub
        from kagglehub.exceptions import KaggleApiHTTPError, UnauthenticatedError
    except ImportError as error:
        raise InputError("--data kaggle needs kagglehub: pip install kagglehub") from error
    sign_in = "Make a token at kaggle.com/settings, and set KAGGLE_API_TOKEN to it."
    try:
        return Path(kagglehub.competition_download(COMPETITION))
    except UnauthenticatedError as error:
        raise InputError(f"Kaggle needs your credentials. {sign_in}") from error
    except KaggleApiHTTPError as error:
        advice = {
            401: f"Kaggle refused your credentials. {sign_in}",
            403: f"Accept the rules at kaggle.com/c/{COMPETITION}/rules, then run this again.",
        }
        status = getattr(error.response, "status_code", 0)
        raise InputError(advice.get(status, f"Kaggle answered: {error}")) from error
    except OSError as error:
        raise InputError(
            f"Cannot reach Kaggle ({type(error).__name__}). Check the network."
        ) from error
    except Exception as error:  # kagglehub's other errors share no base class
        cause = " ".join(str(error).split())
        raise InputError(f"The download failed ({type(error).__name__}): {cause}") from error
