"""Masking of media and credentials inside text.

Every pattern starts at a literal or at the start of a run and repeats possessively, so time is linear.
Most text needs none of them: a cheap test guards each, and each is compiled on first use.
"""

import re
import string
from collections.abc import Callable
from functools import cache

from jargo.redaction.blobs import BASE64_URL_HEAD, is_base64, summarize_base64, summarize_bytes, summarize_data_url
from jargo.redaction.fields import OPAQUE_ENDINGS, SECRET, SECRET_ENDINGS, Role, looks_random, role_of

_compiled: Callable[[str], re.Pattern[str]] = cache(re.compile)

# Each key shape, and any base64 worth hiding, holds this many such characters in a row.
_SHORTEST_RUN = b"\1" * 20
_RUN_CHARACTERS = (string.ascii_letters + string.digits + "+/_-").encode()
_RUN_SHAPE = bytes(byte in _RUN_CHARACTERS for byte in range(256))
_LABEL_SHAPE = bytes(range(256)).lower().replace(b"=", b":")

# In JSON text and in URLs, the letter before a word may be the end of an escape.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_KEY_SHAPES = (
    r"(?:sk|csk|pplx|xai|nvapi|tvly|glpat|xox[abeprs]|xapp)-[\w-]{17,}+",
    r"(?:gsk|hf|r8|fw|tgp|npm|gh[opsur]|github_pat|whsec|[sr]k_live|[sr]k_test|sk|ek)_[\w-]{17,}+",
    r"AIza[\w-]{30,}+|GOCSPX-[\w-]{20,}+|(?:ya29|AQ)\.[\w.-]{20,}+",
    r"(?:AKIA|ASIA)[A-Z0-9]{16,}+",
    r"(?:ABSK|bedrock-api-key-)[\w+/=]{20,}+",
    r"eyJ[\w-]{8,}+(?:\.[\w-]++\.[\w-]*+)?",
)
_KEY = f"(?a)(?=[A-Ga-z]){_WORD_START}(?:{'|'.join(_KEY_SHAPES)})"
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?:[^-]++|-(?!----))*+(?:-----END [A-Z ]{1,40}-----)?"
)

_BASE64 = r"(?:[A-Za-z0-9+/_-]++|\\++/|%2[BF])"
_BASE64_CHARACTER = r"[A-Za-z0-9+/_\\%-]"
_BREAK = r"(?:\r?\n|(?:\\++r)?\\++n)"
_FULL_LINE = r"[A-Za-z0-9+/]{60,}+"
_MORE_LINES = rf"(?:(?:{_BREAK}{_FULL_LINE})++(?:{_BREAK}[A-Za-z0-9+/]++(?![ ,.:]))?|{_BREAK}[A-Za-z0-9+/]++(?==))?"
_PADDING = r"(?:=|%3D){0,2}"
_DATA_URL = rf"(?a){BASE64_URL_HEAD}({_BASE64}++{_MORE_LINES}{_PADDING})"
_RUN_START = r"(?:(?<![A-Za-z0-9+/_\\-])|(?<=\\[nrt])|(?<=\\)(?![nrt]))"
_RUN = rf"{_RUN_START}(?!\\)(?={_BASE64_CHARACTER}{{20}}){_BASE64}++{_MORE_LINES}{_PADDING}"
_BYTES_LITERAL = r"""\bb(?:'(?:[^'\\]++|\\.)*+'?|"(?:[^"\\]++|\\.)*+"?)"""

_URL_PASSWORD = r"""(://[^\s/:"'<>]*+:)(?:[^\s/@"<>]*+@)++"""
_URL_SECRET = (
    r"(?i)((?:[?&]|&amp;|\\u0026)"
    r"(?:[\w-]{0,30}(?:signature|credential|token|secret|password|api[_-]?key|accesskeyid)|key|sig|auth|jwt)=)"
    r"""[^\s&#"'<>\\)]++"""
)
_TELLING_ENDINGS = f"{SECRET_ENDINGS}|{OPAQUE_ENDINGS}"
_AUTH_SCHEME = r"(?a)((?:[Bb]earer|Basic) ++)([\w.~+/=-]{8,}+)"
_LABEL = r"""(?a)(?<![\w-])([\w-]{3,60}+)(?:\\*+["'])?+[ \t]{0,4}+[:=][ \t]{0,4}+(?:b?(\\*+["']))?+"""
_BARE_VALUE = r"""(?i)(?:(?:bearer|basic|token) )?+[^\s"'\\,;&<>(){}\[\]]*+"""
_STAND_IN = r"<.*>|\$(?:\{.*|[A-Z_]*)"
_REST_OF_LINE = r"""[^\r\n"'\\]*+"""


def mask_secrets(text: str) -> str:
    """`text` with its media summarized and its credentials masked. The rest is unchanged."""
    if text.startswith("data:") and (summary := summarize_data_url(text)):
        return summary
    if not text.isascii():
        text = _escape_surrogates(text)
    if ":" in text or "=" in text:
        text = _mask_labelled(text)
    if "\\" in text and "\\x" in text:
        text = _compiled(_BYTES_LITERAL).sub(_summarize_bytes_literal, text)
    if _SHORTEST_RUN in text.encode().translate(_RUN_SHAPE):
        text = _mask_runs(text)
    return text


def one_line(text: str) -> str:
    """`text` with line breaks and control characters spelt as escapes."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def has_label(text: str, endings: str) -> bool:
    """Whether a name with one of these endings stands before a colon or an equals sign, in any spelling."""
    squeezed = text.encode(errors="replace").translate(_LABEL_SHAPE, b"\\\"' \t_-")
    return _backward_labels(endings).search(squeezed[::-1]) is not None


@cache
def _backward_labels(endings: str) -> re.Pattern[bytes]:
    """Read backwards, every label starts with a colon, which the engine finds much faster than a choice of words."""
    return re.compile(f":(?:{endings[::-1]})".encode())


def _escape_surrogates(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _mask_labelled(text: str) -> str:
    """Mask what its surroundings give away: parts of URLs, and values after a telling name."""
    if ";" in text and ";base64," in text.lower():
        text = _compiled(_DATA_URL).sub(lambda url: summarize_base64(url[2], url[1]), text)
    if "@" in text:
        text = _compiled(_URL_PASSWORD).sub(rf"\1{SECRET}@", text)
    if "=" in text:
        text = _compiled(_URL_SECRET).sub(rf"\1{SECRET}", text)
    return _mask_named_values(text) if has_label(text, _TELLING_ENDINGS) else text


def _mask_named_values(text: str) -> str:
    """Mask the value in `name: value` and `name=value`, as headers, JSON, reprs and .env files write them."""
    pieces: list[str] = []
    kept_from = position = 0
    while label := _compiled(_LABEL).search(text, position):
        position = start = label.end()
        role = role_of(label[1])
        if role not in (Role.SECRET, Role.TOKEN, Role.OPAQUE):
            continue
        position = _end_of_value(text, label)
        value = text[start:position]
        if not value or _compiled(_STAND_IN).fullmatch(value):
            continue
        if role is Role.OPAQUE:
            if not label[2]:
                continue
            mask = summarize_base64(value, "signature")
        elif looks_random(value) if role is Role.TOKEN else label[2] or _is_bare_secret(value, label[0]):
            mask = SECRET
        else:
            continue
        pieces += text[kept_from:start], mask
        kept_from = position
    return "".join(pieces) + text[kept_from:]


def _end_of_value(text: str, label: re.Match[str]) -> int:
    quote = label[2]
    if not quote:
        pattern = _REST_OF_LINE if label[1].lower().endswith("cookie") else _BARE_VALUE
    elif len(quote) == 1:
        pattern = rf"(?:[^{quote}\\\n]++|\\.)*+"
    else:
        pattern = rf"(?:[^{quote[-1]}\\\n]++|\\++(?!{quote[-1]}))*+"
    value = _compiled(pattern).match(text, label.end())
    return value.end() if value else label.end()


def _is_bare_secret(value: str, label: str) -> bool:
    """Without quotes, a word is prose or code (`password: str`), unless a header or a variable is being set."""
    if label.endswith("=") and label.isupper():
        return True
    if value.lower().startswith(("bearer ", "basic ", "token ")):
        return not value.endswith(" ")
    return looks_random(value) or (len(value) >= 6 and not value.replace("_", "").replace(".", "").isalpha())


def _mask_runs(text: str) -> str:
    """Mask what its own shape gives away: keys and base64."""
    if "PRIVATE KEY" in text:
        text = _compiled(_PRIVATE_KEY).sub(SECRET, text)
    if "earer " in text or "Basic " in text:
        text = _compiled(_AUTH_SCHEME).sub(lambda auth: auth[1] + SECRET if looks_random(auth[2]) else auth[0], text)
    text = _compiled(_KEY).sub(_mask_key, text)
    return _compiled(_RUN).sub(_summarize_run, text)


def _mask_key(match: re.Match[str]) -> str:
    key = match[0]
    if key.startswith("eyJ"):
        return SECRET if "." in key else key
    # A prefix followed by short lower-case words is a name: hf_hub_download_with_retries.
    is_name = key.islower() and all(len(word) < 16 and word.isalpha() for word in re.split("[_-]", key))
    return key if is_name else SECRET


def _summarize_run(match: re.Match[str]) -> str:
    run = match[0]
    ends_a_host = match.string[match.start() - 1 : match.start()] == "." and run.partition("/")[0].islower()
    if ends_a_host and len(run) < 1000:
        return run
    return summarize_base64(run) if is_base64(run) else run


def _summarize_bytes_literal(match: re.Match[str]) -> str:
    """Raw media reaches text as the repr of boto3's arguments."""
    if match[0].count("\\x") * 40 < len(match[0]):
        return match[0]
    escaped = match[0][2:-1].encode()
    if not _compiled(r"""(?:[^\\]++|\\x[0-9a-f]{2}|\\[nrt'"\\])*+""").fullmatch(match[0][2:-1]):
        return summarize_bytes(escaped)
    return summarize_bytes(escaped.decode("unicode_escape").encode("latin-1"))
