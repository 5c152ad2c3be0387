"""Print docs/targets.md from the profiles: `python -m tools.target_table > docs/targets.md`."""

import jargo

INTRODUCTION = """\
# Targets

What each target carries with its default model. Other models differ: `jargo.adapter(target, model).profile` has the
rules for any of them. `python -m tools.target_table` writes this page from the profiles, and a test keeps it current.

Content outside a row raises `ConversionError`, unless `on_unsupported="drop"`. Text files go to every target, as
text if need be. Media that cannot stand in a result follows it in a user message.
"""
PAGES = """
Each format has a page: [Anthropic](targets/anthropic.md), [Bedrock](targets/bedrock.md),
[Gemini and Live](targets/gemini.md), [Chat and its servers](targets/chat.md), [Mistral](targets/mistral.md),
[Responses](targets/responses.md), [Perplexity](targets/perplexity.md) and [Realtime](targets/realtime.md).
"""
KINDS = ("image", "audio", "video", "document")


def kinds_in(types: tuple[str, ...]) -> list[str]:
    families = {media_type.partition("/")[0] for media_type in types}
    kinds = {family if family in KINDS else "document" for family in families}
    return [kind for kind in KINDS if kind in kinds or "*" in families]


def yes(holds: object) -> str:
    return "yes" if holds else "no"


def row(adapter: jargo.Adapter) -> dict[str, str]:
    profile = adapter.profile
    media = [kind for kind in KINDS if getattr(profile, kind)]
    return {
        "Target": f"`{adapter.target}`",
        "Id": f"`{adapter.id}`",
        "Default model": f"`{adapter.service.default_model}`",
        "Media": ", ".join(media),
        "By URL": ", ".join(kind for kind in media if getattr(profile, kind).schemes),
        "In results": ", ".join(kind for kind in kinds_in(profile.result_media) if kind in media),
        "Developer role": yes(profile.developer_role),
        "Later system": yes(profile.late_system != "never"),
        "Ends on assistant": yes(profile.prefill),
        "Forced tool": yes(profile.forced_tool),
        "Output schema": yes(profile.output_schema),
        "Stop": yes(profile.max_stops != 0),
        "Cache markers": str(profile.cache_marks or "no"),
    }


def page() -> str:
    rows = [row(jargo.adapter(target)) for target in jargo.targets()]
    lines = [list(rows[0]), ["---"] * len(rows[0]), *([cell or "none" for cell in cells.values()] for cells in rows)]
    return "\n".join([INTRODUCTION, *(f"| {' | '.join(line)} |" for line in lines), PAGES])


if __name__ == "__main__":
    print(page(), end="")
