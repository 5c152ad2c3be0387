"""Damage a sound payload in a few places. One seed always does the same damage."""

import json
from functools import reduce
from itertools import count

import msgspec


def nested(levels, wrap=lambda inner: {"a": inner}):
    return reduce(lambda inner, _: wrap(inner), range(levels), {})


def _cycle():
    holder = {"type": "object", "content": []}
    holder["content"].append(holder)
    holder["properties"] = {"a": holder}
    return holder


TEXTS = [
    *("", " ", "\ud83d", "a\udc00b", "\x00\x1b[2J\r\n", "\u2028東京👍", "x" * 300, "=", "AAA", "²", "null", "#", "#/a"),
    *("data:", "data:;base64,", "data:image/png;base64,é", "data:text/plain,%ff", "http://[", "https://a.test/\ud83d"),
    *('{"a":NaN}', '{"a":1e999}', '{"a":"\\ud83d"}', '{"a":' + "9" * 5000 + "}", '{"a":', "[]", '{"a":' * 2000),
]
NUMBERS = [0, -1, 1.5, True, 2**31, 2**64, 10**400, 10**5000, float("nan"), float("inf"), -1e308]
SHAPES = [None, False, [], {}, [None], [[]], [{}], {"type": []}, {"a": float("nan")}, {"\ud83d": 1}, {"a": 10**5000}]
NOT_JSON = [b"\xff", (1,), {1: 2}, {(1,): 2}, {1.5}, object(), int]
BOTTOMLESS = [nested(120), nested(500), nested(5000), nested(5000, lambda inner: [inner]), _cycle()]
ODDITIES = [*TEXTS, *NUMBERS, *SHAPES, *SHAPES, *NOT_JSON, *BOTTOMLESS]


def children(value):
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.astuple(value)
    return value.values() if type(value) is dict else value if type(value) in (list, tuple) else ()


def with_children(value, new):
    if isinstance(value, msgspec.Struct):
        return type(value)(**dict(zip(value.__struct_fields__, new, strict=True)))
    if type(value) is dict:
        return dict(zip(value, new, strict=True))
    return type(value)(new) if type(value) in (list, tuple) else value


def walk(value):
    for child in children(value):
        yield from walk(child)
    yield value


def mutate(payload, random):
    """A copy of `payload` with one to three of its values changed."""
    nodes = list(walk(payload))
    chosen = {random.randrange(len(nodes)) for _ in range(random.choice((1, 1, 2, 3)))}
    positions = count()

    def rebuild(value):
        copy = with_children(value, [rebuild(child) for child in children(value)])
        return _damage(copy, nodes, random) if next(positions) in chosen else copy

    return rebuild(payload)


def _damage(value, nodes, random):
    """Mostly keep the value's type, so that the damage gets past the first check."""
    roll = random.random()
    if roll < 0.3:
        return random.choice(ODDITIES)
    if roll < 0.45:
        return random.choice([node for node in nodes if type(node) is type(value)] if roll < 0.4 else nodes)
    if type(value) is str:
        return random.choice((value[: len(value) // 2], value + random.choice(TEXTS), *random.sample(TEXTS, 3)))
    if type(value) in (int, float):
        return random.choice(NUMBERS)
    if type(value) is dict and value:
        return _damage_keys(value, nodes, random)
    if type(value) in (list, tuple) and value:
        return type(value)(random.choices(value, k=random.randint(0, len(value) + 1)))
    return random.choice(ODDITIES)


def _damage_keys(fields, nodes, random):
    if random.random() < 0.4:
        del fields[random.choice(list(fields))]
        return fields
    known = [key for node in nodes if type(node) is dict for key in node]
    key = random.choice((*random.choices(known, k=4), "novel", "novel", random.choice((*TEXTS, 7, None))))
    return fields | {key: random.choice(random.choice((ODDITIES, nodes)))}


def as_sent(payload, random):
    """The payload itself or, at times, its JSON with a byte perhaps changed."""
    if random.random() < 0.75:
        return payload
    try:
        encoded = bytearray(json.dumps(payload).encode())
    except (TypeError, ValueError, RecursionError):
        return payload
    if random.random() < 0.2:
        encoded[random.randrange(len(encoded))] = random.randrange(256)
    return bytes(encoded)
