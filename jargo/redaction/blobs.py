"""Media and signatures: telling them from text, and the summary that stands in for them."""

import re
import string
from hashlib import sha256

import pybase64

# Digests, ids and paths are shorter than this; images and signatures are nearly always longer.
LONG_BASE64 = 120

_MAGIC = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"%PDF-": "application/pdf",
    b"ID3\x03": "audio/mpeg",
    b"ID3\x04": "audio/mpeg",
    b"OggS": "audio/ogg",
    b"fLaC": "audio/flac",
}
_RIFF_FORMS = {b"WEBP": "image/webp", b"WAVE": "audio/wav"}
_DATA_URL_HEAD = r"(?i:data):([\w.+-]{1,40}\\?/[\w.+-]{1,100})?(?:; ?[\w-]{1,40}=[\w.-]{1,100}){0,4}"
BASE64_URL_HEAD = _DATA_URL_HEAD + ";(?i:base64),"
_DATA_URL = _DATA_URL_HEAD + "(;(?i:base64))?,"
_SILENCE = "A" * 32
_CAPITALS = string.ascii_uppercase.encode()


def sniff(data: bytes) -> str | None:
    """The media type that the first bytes announce."""
    if data.startswith(b"RIFF"):
        return _RIFF_FORMS.get(data[8:12])
    return _MAGIC.get(data[:4]) or _MAGIC.get(data[:3]) or _MAGIC.get(data[:5])


def summarize_bytes(data: bytes, kind: str | None = None) -> str:
    """A type, a size and a hash. The hash is of the content, so it is the same in every encoding."""
    return f"<{kind or sniff(data) or 'binary'}, {len(data)} bytes, sha256:{sha256(data).hexdigest()[:8]}>"


def summarize_base64(text: str, kind: str | None = None) -> str:
    """The summary of what `text` encodes, or of `text` itself where it is not base64."""
    return summarize_bytes(_decode(text), kind)


def summarize_data_url(text: str) -> str | None:
    """The summary of a string that is one data URL and nothing else."""
    head = re.match(_DATA_URL, text)
    if head is None:
        return None
    body = text[head.end() :]
    if head[2]:
        return None if any(mark in body for mark in ' \n"') else summarize_base64(body, head[1])
    return summarize_bytes(body.encode(errors="replace"), head[1]) if head[1] else None


def is_base64(run: str, shortest: int = LONG_BASE64) -> bool:
    """Whether a run of base64's characters is encoded data, and not a number, digest, path or name."""
    if len(run) < shortest:
        return sniff(_decode(run[:16])) is not None
    sample = run[:4096]
    if _SILENCE in sample or sniff(_decode(run[:16])):
        return True
    if not sample.strip(string.hexdigits + "\r\n") or not sample.strip(string.ascii_uppercase + "_-\r\n"):
        return False
    capitals = len(sample) - len(sample.encode().translate(None, _CAPITALS))
    return capitals * 6 >= len(sample)


def _decode(text: str) -> bytes:
    try:
        return pybase64.b64decode(text, validate=True)
    except ValueError:
        # Wrapped in lines, escaped for JSON or a URL, unpadded, or in the URL-safe alphabet.
        bare = re.sub(r"\\+[rn]|%0[AD]|%3D|[\\\s=]", "", text)
        bare = bare.replace("%2B", "+").replace("%2F", "/").replace("-", "+").replace("_", "/")
    try:
        return pybase64.b64decode(bare + "=" * (-len(bare) % 4), validate=True)
    except ValueError:
        return text.encode(errors="replace")
