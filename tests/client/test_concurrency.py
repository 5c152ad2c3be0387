import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import jargo
from tests.client.server import PATIENCE, answer, completion, hello, stall

CALLS = [str(number) for number in range(200)]
ANSWERS = [f"{call} with Bearer key-{call}" for call in CALLS]


@pytest.fixture
def options(server, attempts):
    """The server answers nobody until all 200 requests are open at once."""
    everyone = threading.Barrier(len(CALLS), timeout=PATIENCE)

    def echo(handler):
        everyone.wait()
        answer(completion(f"{handler.body['messages'][0]['content']} with {handler.headers['authorization']}"))(handler)

    server.script = [echo]
    return {"base_url": server.url, "observer": attempts.append, "max_retries": 0}


def test_200_threads_share_one_client(options, attempts):
    with jargo.Client("compatible", "some-model", **options) as client, ThreadPoolExecutor(len(CALLS)) as pool:
        assert list(pool.map(lambda call: client.send(hello(call), api_key=f"key-{call}").text, CALLS)) == ANSWERS
    assert len(attempts) == len(CALLS)


def test_200_tasks_share_one_client(options, attempts):
    async def ask_all():
        async with jargo.AsyncClient("compatible", "some-model", **options) as client:
            return await asyncio.gather(*(client.send(hello(call), api_key=f"key-{call}") for call in CALLS))

    assert [reply.text for reply in asyncio.run(ask_all())] == ANSWERS
    assert len(attempts) == len(CALLS)


def test_a_cancelled_call_hangs_up_and_is_not_retried(server, attempts):
    async def cancel():
        async with jargo.AsyncClient(
            "compatible", "some-model", base_url=server.url, observer=attempts.append
        ) as client:
            loop, call = asyncio.get_running_loop(), asyncio.create_task(client.send(hello()))
            server.script = [lambda handler: (loop.call_soon_threadsafe(call.cancel), stall(handler))]
            with pytest.raises(asyncio.CancelledError):
                await call
            return await asyncio.to_thread(server.client_left.wait, PATIENCE)

    assert asyncio.run(cancel())
    assert [type(attempt.error) for attempt in attempts] == [asyncio.CancelledError]
