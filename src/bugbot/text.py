"""Small text helpers shared by prompts, tools and reports."""

import difflib
import hashlib
import re
from collections.abc import Iterable

UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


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


def some(names: Iterable[str], most: int = 3) -> str:
    listed = list(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most:,} more" if len(listed) > most else "")


def plain(text: str) -> str:
    """Text that cannot drive a terminal: control and direction characters are written out."""
    return UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def is_under(path: str, place: str) -> bool:
    """Whether a repository path is `place`, or lies in that folder. The top folder is empty or a dot."""
    return place in ("", ".", path) or path.startswith(f"{place}/")


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"
