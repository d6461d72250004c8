"""The evaluator's settings, from the plain values that people type."""

import math
import os
from pathlib import Path
from typing import Any

from swe_eval.errors import InputError
from swe_eval.grading.evaluator import Settings
from swe_eval.protocols import Limits


def make_settings(
    *,
    repos: str | os.PathLike[str] | None = None,
    envs: str | os.PathLike[str] | None = None,
    timeout_sec: float | None = None,
    memory_mb: int | None = None,
    **others: Any,
) -> Settings:
    """None stands for the default. `others` are fields of `Settings`."""
    limits: dict[str, Any] = {"timeout_sec": timeout_sec, "memory_mb": memory_mb}
    for name, value in (("timeout", timeout_sec), ("memory limit", memory_mb)):
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"The {name} must be a number above 0, not {value:g}.")
    return Settings(
        repos=None if repos is None else Path(repos).expanduser().absolute(),
        envs=None if envs is None else Path(envs).expanduser().absolute(),
        limits=Limits(**{name: value for name, value in limits.items() if value is not None}),
        **others,
    )
