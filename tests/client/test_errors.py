import gzip
import html
import json
import pickle
import traceback
from urllib.parse import quote

import pytest

import jargo
from tests.client.server import KEY, answer, completion, error, event, events, hello

HTML = {"content-type": "text/html"}
PAGE = b"<!DOCTYPE html><html><head><title>Bad gateway &amp; more</title></head><body>...</body></html>"


def failure(client, kind=jargo.ProviderError):
    with pytest.raises(kind) as caught:
        client.send(hello())
    return caught.value


def test_an_error_has_the_status_message_and_request_id_and_can_be_pickled(connect):
    found = pickle.loads(pickle.dumps(failure(connect(error(404, "No such model", {"x-request-id": "req_1"})))))
    assert (found.status, found.message, found.request_id) == (404, "No such model", "req_1")
    assert found.body == {"error": {"message": "No such model"}}
    assert str(found) == "404: No such model (request req_1)"


@pytest.mark.parametrize(
    ("target", "body", "message"),
    [
        ("anthropic", {"type": "error", "error": {"type": "not_found_error", "message": "No"}}, "not_found_error: No"),
        ("vertex", [{"error": {"code": 404, "message": "No"}}], "No"),
        ("bedrock", {"message": "No"}, "No"),
        ("ollama", {"error": "No"}, "No"),
        ("vllm", {"detail": "No"}, "No"),
        ("compatible", b"No\nsuch \x1b[2Jpage\xff", "No such \\x1b[2Jpage\ufffd"),
        ("compatible", b"", "Not Found"),
        ("compatible", b"[" * 5000, "[" * 2000 + "..."),
    ],
    ids=lambda value: str(value)[:12],
)
def test_any_error_body_gives_one_plain_line(connect, target, body, message):
    assert failure(connect(answer(body, 404), target=target)).message == message


@pytest.mark.parametrize("status", [200, 502])
def test_an_html_page_is_named_by_its_title(connect, status):
    found = failure(connect(answer(PAGE, status, HTML)))
    assert (found.status, found.message) == (status, "an HTML page came instead of a reply: Bad gateway & more")


@pytest.mark.parametrize("body", [{"choices": []}, {"choices": None}, {}, [], b"null", b""])
def test_a_reply_with_no_choices_is_the_providers_error(connect, server, body):
    assert failure(connect(answer(body))).status == 200
    assert len(server.seen) == 1


def test_a_filtered_prompt_is_a_refusal(connect):
    assert "Filtered" in str(failure(connect(error(400, "Filtered", code="content_filter")), jargo.Refusal))


def test_a_400_says_what_check_finds(connect):
    found = failure(connect(error(400), target="anthropic", extra={"anthropic": {"max_tokenz": 5}}))
    assert [problem.path for problem in found.problems] == ["max_tokenz"]
    assert found.problems[0].fix in str(found)


def test_a_redirect_is_not_followed(connect, server):
    moved = answer(b"", 307, {"location": f"{server.url}/elsewhere"})
    assert "redirects" in failure(connect(moved, answer(completion()))).message
    assert len(server.seen) == 1


@pytest.mark.parametrize("compress", [False, True])
def test_a_reply_past_the_size_limit_is_refused(connect, server, compress):
    body = json.dumps(completion("a" * 100_000)).encode()
    step = answer(gzip.compress(body), headers={"content-encoding": "gzip"}) if compress else answer(body)
    assert "max_reply_bytes (10,000)" in failure(connect(step, max_reply_bytes=10_000)).message
    assert len(server.seen) == 1


def test_only_the_start_of_a_huge_error_is_read(connect):
    assert len(failure(connect(answer(b"no " * 2**21, 404))).body) < 2**21


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "echo",
    [
        error(401, f"Bad key {KEY}", {"x-request-id": KEY}, param={KEY: [KEY]}),
        error(200, f"Bad key {KEY}"),
        error(400, f"Bad key {KEY}", code="content_filter"),
        answer(f"<title>{html.escape(KEY)}</title> {quote(KEY, safe='')}".encode(), 403, HTML),
        events(event({"error": {"message": f"Bad key {KEY}"}})),
        lambda handler: handler.wfile.write(f"{KEY}\r\n\r\n".encode()),
    ],
)
def test_a_key_that_the_server_echoes_is_hidden(connect, attempts, caplog, echo, stream):
    caplog.set_level("INFO")
    client = connect(echo, max_retries=0)
    with pytest.raises(jargo.JargoError) as caught:
        client.stream(hello()).reply() if stream else client.send(hello())
    shown = [*traceback.format_exception(caught.value), vars(caught.value), attempts, attempts[0].raw, caplog.text]
    assert "for-a-key" not in repr(shown)


def test_a_key_in_the_callers_own_header_is_hidden(connect):
    client = connect(error(403, "Bad key open-sesame"), headers={"X-Gateway-Api-Key": "open-sesame"})
    assert "sesame" not in failure(client).message


def test_a_one_letter_key_does_not_garble_the_message(connect):
    assert "max_tokens exceeds" in failure(connect(error(404, "max_tokens exceeds"), api_key="x")).message
