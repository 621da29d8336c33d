"""Small text helpers shared by prompts, tools and reports."""

import difflib
import hashlib
from collections.abc import Iterable


def decode(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


def digest(*parts: str | bytes, length: int = 16) -> str:
    joined = b"\0".join(part if isinstance(part, bytes) else part.encode(errors="surrogatepass") for part in parts)
    return hashlib.sha256(joined).hexdigest()[:length]


def trim(text: str, limit: int) -> str:
    """Keep both ends of a long text, and say how much is missing."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[{len(text) - 2 * half} characters cut]\n{text[-half:]}"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A suggestion to append to an error message, or nothing."""
    names = list(known)
    close = difflib.get_close_matches(word.lower(), names, n=1) or [name for name in names if word.lower() in name]
    return f" (did you mean {close[0]}?)" if word and close else ""
