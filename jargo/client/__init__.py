"""The only code in jargo that does network I/O.

`exchange` makes every decision about one request and does no I/O. `blocking` and `asynchronous` move its bytes.
"""

from jargo.client.asynchronous import AsyncClient, AsyncStream
from jargo.client.blocking import Client, Stream
from jargo.client.observer import Attempt, FailedField, Observer, Trace

__all__ = ["AsyncClient", "AsyncStream", "Attempt", "Client", "FailedField", "Observer", "Stream", "Trace"]
