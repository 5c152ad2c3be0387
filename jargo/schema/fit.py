"""The entry points. The rewriting code is imported only when a schema needs it."""

from jargo.schema.common import is_common
from jargo.schema.dialects import DIALECTS
from jargo.schema.fitted import Fitted

_NO_ARGUMENTS = b'{"type":"object","properties":{}}'
_NO_ARGUMENTS_CLOSED = b'{"type":"object","properties":{},"required":[],"additionalProperties":false}'


def fit_parameters(schema: bytes, dialect: str, *, strict: bool = False) -> Fitted:
    """Fit a tool's parameters. `{}` means no arguments. Strict mode is given up if the schema cannot have it."""
    rules = DIALECTS[dialect]
    restricted = strict and rules.subset is not None
    if not restricted and is_common(schema, rules):
        return Fitted(schema, strict)
    if schema == b"{}":
        return Fitted(_NO_ARGUMENTS_CLOSED if restricted else _NO_ARGUMENTS, strict)
    from jargo.schema.rewrite import rewrite

    return rewrite(schema, rules, strict=strict, output=False)


def fit_output(schema: bytes, dialect: str, *, strict: bool = True) -> Fitted:
    """Fit an output schema. Raises `SchemaError` if the provider has only a strict form and this one cannot be."""
    from jargo.schema.rewrite import rewrite

    rules = DIALECTS[dialect]
    return rewrite(schema, rules, strict=strict or rules.strict_output_only, output=True)


def strict_load(schema: bytes) -> tuple[int, int]:
    """The optional and the union parameters of a fitted schema, which Anthropic limits for each request."""
    from jargo.schema.size import count_optional_and_unions
    from jargo.schema.tree import load

    return count_optional_and_unions(load(schema))
