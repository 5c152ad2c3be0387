"""jargo, with the settings that the peers are given."""

import jargo
from tools.bench.routes import MAX_TOKENS, MODELS, Route
from tools.bench.workloads import Json, Workload

TARGETS = tuple(MODELS)


def options_for(target: str) -> jargo.Options:
    return {"max_tokens": MAX_TOKENS, "enable_prompt_caching": target == "anthropic"}


def open_context(given: Workload) -> jargo.LLMContext:
    return jargo.LLMContext(given["messages"], given["tools"])


async def route(target: str) -> Route:
    adapter, options = jargo.adapter(target, MODELS[target]), options_for(target)

    async def params(context: jargo.LLMContext) -> Json:
        return adapter.convert(context, **options).body

    async def body(context: jargo.LLMContext) -> bytes:
        return adapter.convert(context, **options).to_bytes()

    return Route(open_context, jargo.LLMContext.add_messages, params, body)
