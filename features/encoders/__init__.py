"""One encoder a column kind. A new one is a file here, and an entry in both lists below."""

from foldboard.features.encoders.base import Encoder
from foldboard.features.encoders.category import CategoryEncoder
from foldboard.features.encoders.date import DateEncoder
from foldboard.features.encoders.letters import CountingLettersEncoder, LettersEncoder
from foldboard.features.encoders.number import NumberEncoder
from foldboard.features.encoders.text import TextEncoder
from foldboard.features.rows import EncoderName

ENCODERS: dict[EncoderName, type[Encoder]] = {
    "number": NumberEncoder,
    "category": CategoryEncoder,
    "date": DateEncoder,
    "letters": LettersEncoder,
    "text": TextEncoder,
}

# What a saved recipe may hold.
AnyEncoder = (
    NumberEncoder
    | CategoryEncoder
    | DateEncoder
    | LettersEncoder
    | CountingLettersEncoder
    | TextEncoder
)
