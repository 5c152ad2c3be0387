"""What runs in each library's worker."""

import json
from types import ModuleType

from tools.bench.workloads import Json


async def has_target(driver: ModuleType, target: str) -> bool:
    return target in driver.TARGETS


async def convert(driver: ModuleType, target: str, model: str, case: Json) -> Json:
    try:
        return {"body": json.loads(await driver.send_case(target, model, case))}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}
