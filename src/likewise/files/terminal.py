"""Text for a terminal or a pipe whose encoding lacks some of its characters."""

import codecs
import io
import sys

_HANDLER = "likewise-ascii"
_IN_ASCII = str.maketrans(
    {"≤": "<=", "≥": ">=", "…": "...", "±": "+/-", "×": "x", "·": "*", "−": "-", "–": "-", "—": "-", "→": "->"}
)


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    lacking = error.object[error.start : error.end]
    return lacking.translate(_IN_ASCII).encode("ascii", "backslashreplace").decode(), error.end


codecs.register_error(_HANDLER, _in_ascii)


def encodable(text: str) -> str:
    """As standard output can take it: the signs that it lacks in ASCII, and the letters as backslash escapes."""
    codec = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(codec, _HANDLER).decode(codec)


def make_streams_lenient() -> None:
    """From now on, standard output and standard error treat all text as `encodable` does."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_HANDLER)
