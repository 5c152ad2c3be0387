"""What a type checker must infer. test_types.py gives this file to mypy; nothing in it is run."""

from typing import assert_type

from pydantic import BaseModel

import jargo


class A(BaseModel):
    a: int


class B(BaseModel):
    b: str


class C(BaseModel):
    pass


async def use(client: jargo.Client, looping: jargo.AsyncClient, context: jargo.LLMContext) -> None:
    call = jargo.Call("name", A, B, system_prompt="")
    assert_type(call, jargo.Call[A, B])
    assert_type(call.run(client, A(a=1), max_retries=1, temperature=0), B)
    assert_type(await call.arun(looping, A(a=1)), B)
    assert_type(jargo.Call("name", str, list[A]).run(client, ""), list[A])
    call.run(client, B(b=""))  # type: ignore[arg-type]
    call.run(looping, A(a=1))  # type: ignore[arg-type]

    assert_type(jargo.choose(client, context, (A,)), A)
    assert_type(jargo.choose(client, context, (A, B), max_retries=1, mode="text"), A | B)
    assert_type(jargo.choose(client, ("system", "user"), (A, B, C)), A | B | C)
    assert_type(await jargo.achoose(looping, "user", (A, B)), A | B)
    assert_type(jargo.choose(client, context, [A, B]), BaseModel)
    declared: list[type[A | B]] = [A, B]
    assert_type(jargo.choose(client, context, declared), A | B)
    assert_type(jargo.choose(client, context, [jargo.selection("a"), jargo.selection("b")]), jargo.Selection)
