"""The rules for the parts of a Chat message."""

from jargo.checking import openai
from jargo.checking.media import read_base64
from jargo.checking.node import Node
from jargo.checking.shapes import Shape, each_object, read_tag
from jargo.profiles.base import MediaRule, words
from jargo.profiles.chat import ChatProfile

_PARTS = {
    "text": Shape({"text": str}),
    "refusal": Shape({"refusal": str}),
    "image_url": Shape({"image_url": dict}),
    "input_audio": Shape({"input_audio": dict}),
    "file": Shape({"file": dict}),
}
_IMAGE = Shape({"url": str}, {"detail": str})
_AUDIO = Shape({"data": str, "format": str})
_OPENAI_AUDIO = Shape({"data": str, "format": words("wav mp3")})
_FILE = Shape(optional={"file_data": str, "file_id": str, "filename": str})


def check_parts(message: Node, profile: ChatProfile) -> None:
    rules = {"image_url": profile.image, "input_audio": profile.audio, "file": profile.document}
    # Routers and local servers add types of their own, and pass media on from any role.
    closed = profile.judge in ("openai", "vendor")
    for part in each_object(message["content"]):
        kind = part.text("type")
        if kind not in _PARTS or kind is None:
            if closed or kind is None:
                read_tag(part, "type", _PARTS)
            continue
        _PARTS[kind].check(part)
        if profile.judge == "openai":
            openai.check_breakpoint(part, profile)
        if kind not in rules:
            continue
        if closed and message.fields["role"] != "user":
            part.flag("part-role", f"A part of type `{kind}` can stand only in a user message.")
        elif rule := rules[kind]:
            _check_media(part[kind], rule, profile)
        elif kind == "file":
            part.flag("media-model", "The server takes no `file` part.", "Send the file's content as text.")
        else:
            part.flag_for_model("media-model", f"The model takes no part of type `{kind}`.")


def _check_media(media: Node, rule: MediaRule, profile: ChatProfile) -> None:
    if media.key == "image_url":
        _IMAGE.check(media)
        openai.check_image_url(media["url"], rule)
    elif media.key == "input_audio":
        (_OPENAI_AUDIO if profile.judge == "openai" else _AUDIO).check(media)
        read_base64(media["data"], "audio-source", either_alphabet=True)
    elif profile.judge == "openai" and type(media.value) is dict:
        _FILE.check(media)
        openai.check_data_url(media["file_data"], rule.types, "file-source")
        if not (media.has("file_data") or media.has("file_id")):
            media.flag("file-source", "The file has neither `file_data` nor `file_id`.")
