"""The step that comes before any library is imported, in every process that imports one."""

import logging
import os
import socket
import warnings
from typing import Any, NoReturn


def isolate() -> None:
    """Dummy credentials, bundled data files, no logging and no network."""

    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise OSError("this benchmark uses no network")

    socket.getaddrinfo = refuse
    os.environ.pop("AWS_PROFILE", None)
    os.environ.update(
        LITELLM_LOCAL_MODEL_COST_MAP="True",
        LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_ACCESS_KEY_ID="x",
        AWS_SECRET_ACCESS_KEY="x",
        AWS_DEFAULT_REGION="us-east-1",
    )
    logging.disable(logging.CRITICAL)
    warnings.simplefilter("ignore")
