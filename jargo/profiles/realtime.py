"""What OpenAI's speech models take on the Realtime API."""

from msgspec.structs import replace

from jargo.profiles.base import MediaRule, Service, Spelling
from jargo.profiles.responses import ResponsesProfile


class RealtimeProfile(ResponsesProfile, frozen=True, kw_only=True):
    packs_history: bool = False
    """The history goes as a transcript in one user item, since replayed items can make the model stop speaking."""


_REALTIME = RealtimeProfile(
    issuer="openai",
    one_system_prompt=True,
    opens_empty=True,
    split_turns=True,
    schema_dialect="openai",
    serial_calls=False,
    call_ids=Spelling(r"\s\S", 32),
    json_arguments=False,
    image=MediaRule(("image/png", "image/jpeg"), schemes=()),
    # An item's audio is bare samples, in the format that the session was given.
    audio=MediaRule(("audio/pcm", "audio/pcmu", "audio/pcma"), schemes=()),
    max_output=4096,
    sampling="never",
    max_stops=0,
    seed=False,
    output_schema=False,
)
_FIRST_RELEASES = ("gpt-realtime-1", "gpt-realtime-mini", "gpt-realtime-2025")


def realtime_profile(model: str) -> RealtimeProfile:
    name = model.lower()
    if "realtime-preview" in name:
        return replace(_REALTIME, packs_history=True, image=None)
    if name == "gpt-realtime" or name.startswith(_FIRST_RELEASES):
        return _REALTIME
    return replace(_REALTIME, serial_calls=True, efforts=("minimal", "low", "medium", "high", "xhigh"))


REALTIME = Service(
    name="realtime",
    id="realtime",
    default_model="gpt-realtime-2.1",
    profile_for=realtime_profile,
    base_url="wss://api.openai.com/v1",
    transport="websocket",
    key_variables=("OPENAI_API_KEY",),
)
