"""What runs in each library's worker."""

import json
from types import ModuleType

from tools.bench.workloads import Json


async def settings_to_try(driver: ModuleType, target: str) -> list[Json]:
    """None at all for a target that the library lacks."""
    return list(getattr(driver, "CASE_SETTINGS", [{}])) if target in driver.TARGETS else []


async def convert(driver: ModuleType, target: str, model: str, case: Json, settings: Json) -> Json:
    try:
        return {"body": json.loads(await driver.send_case(target, model, case, **settings))}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}
