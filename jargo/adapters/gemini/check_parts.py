"""The rules for one part of a Gemini turn."""

from typing import Any

from jargo.checking.media import read_base64, type_matches
from jargo.checking.node import Node, show
from jargo.checking.shapes import Shape, each_object
from jargo.profiles.base import words
from jargo.profiles.gemini import GeminiProfile

_DATA = words(
    "inlineData fileData functionCall functionResponse executableCode codeExecutionResult toolCall toolResponse"
)
_METADATA = "mediaResolution mediaProcessing videoMetadata documentMetadata spreadsheetMetadata audioMetadata "
_PART = Shape(
    optional={"text": str, "thought": bool, "thoughtSignature": str, **dict.fromkeys(_DATA, dict)},
    others=_METADATA + "imageMetadata speechMetadata partMetadata audioTranscription",
)
_RESPONSE_PART = Shape(optional={"inlineData": dict, "fileData": dict}, others=_METADATA)
_INLINE = Shape({"data": str}, {"mimeType": str}, "displayName")
_FILE = Shape({"fileUri": str}, {"mimeType": str}, "displayName")
_CALL = Shape({"name": str}, {"id": str, "args": dict}, "partialArgs willContinue")
_RESPONSE = Shape(
    optional={"id": str, "name": str, "response": dict, "parts": (list, dict)}, others="willContinue scheduling"
)

_FILES_API = "https://generativelanguage.googleapis.com/"
_OFFICE = ("application/vnd.openxmlformats-officedocument.", "application/msword", "application/vnd.ms-excel")
# A signature is opaque, so few can be told to be another's: OpenAI's encrypted reasoning always starts this way.
_OPENAI_SIGNATURE = "gAAAAA"
# The second documented stand-in, plain and as base64, which only the Gemini API takes.
_API_BYPASS = ("context_engineering_is_the_way_to_go", "Y29udGV4dF9lbmdpbmVlcmluZ19pc190aGVfd2F5X3RvX2dv")


def check_part(part: Node, profile: GeminiProfile) -> None:
    _PART.check(part)
    kinds = [key for key in part.fields if key == "text" or key in _DATA]
    if len(kinds) > 1:
        part.flag("part-data", f"The part has both `{kinds[0]}` and `{kinds[1]}`.")
    elif not kinds and not (part.has("audioTranscription") or part.has("videoMetadata")):
        part.flag("part-data", "The part has no data.")
    if part.has("thoughtSignature"):
        _check_signature(part["thoughtSignature"], profile)
    for kind in kinds:
        if kind == "functionCall":
            _CALL.check(part[kind])
        elif kind == "functionResponse":
            _check_response(part[kind], profile)
        elif kind in ("inlineData", "fileData"):
            _check_media(part[kind], profile)
        elif kind in ("toolCall", "toolResponse") and not profile.mixes_tools:
            part.flag_for_model("hosted-mix", f"The model takes no `{kind}` part.", "Remove the part.")


def _check_signature(signature: Node, profile: GeminiProfile) -> None:
    if read_base64(signature, "bad-base64", either_alphabet=True) is None or not profile.mixes_tools:
        return
    if signature.value.startswith(_OPENAI_SIGNATURE) or (profile.issuer == "vertex" and signature.value in _API_BYPASS):
        signature.flag_for_model("signature-foreign", "This host did not issue the signature.")


def _check_response(response: Node, profile: GeminiProfile) -> None:
    if type(response.value) is not dict:
        return
    _RESPONSE.check(response)
    if not response.has("response"):
        response.flag("response-object", "The function response has no `response`.")
    parts = each_object(response["parts"])
    media = [part[key] for part in parts for key in ("inlineData", "fileData") if part.has(key)]
    if _references(response.fields.get("response")) - {item.text("displayName") for item in media}:
        response["response"].flag("response-ref", "The response has a `$ref` key, which is read as the name of a part.")
    for part in parts:
        _RESPONSE_PART.check(part)
    for item in media:
        _check_media(item, profile)
        media_type = item.text("mimeType")
        if not profile.result_media:
            item.flag_for_model("response-media", "The model takes no media in a function response.")
        elif media_type and not type_matches(media_type, profile.result_media):
            item.flag("response-media", f"A function response cannot hold {show(media_type)}.")


def _references(value: Any) -> set[str]:
    """What the `$ref` keys at any depth of a value name."""
    names, reached, seen = set(), [value], set()
    for item in reached:
        if type(item) in (dict, list) and id(item) not in seen:
            seen.add(id(item))
            reached += item.values() if type(item) is dict else item
            if type(item) is dict and "$ref" in item:
                names.add(item["$ref"] if type(item["$ref"]) is str else "")
    return names


def _check_media(media: Node, profile: GeminiProfile) -> None:
    if type(media.value) is not dict:
        return
    inline, media_type = media.key == "inlineData", (media.text("mimeType") or "").lower()
    (_INLINE if inline else _FILE).check(media)
    read_base64(media["data"], "bad-base64", either_alphabet=True)
    if not media_type and (inline or profile.typed_urls):
        media.flag("media-type", "The media has no `mimeType`.", "Add `mimeType`.")
    elif media_type.startswith("image/svg"):
        media["mimeType"].flag("media-type", "Gemini takes no SVG image.", "Send it as PNG, or as text.")
    elif media_type.startswith(_OFFICE) and not (profile.document and type_matches(media_type, profile.document.types)):
        media["mimeType"].flag_for_model("media-type", "The model does not take this Office format on this host.")
    uri = media.text("fileUri") or ""
    if uri.startswith("data:"):
        media["fileUri"].flag("file-uri", "`fileUri` cannot be a data URL.")
    elif uri.startswith(_FILES_API if profile.issuer == "vertex" else "gs://"):
        media["fileUri"].flag("file-uri", "Only Gemini's other host can open this URI.")
