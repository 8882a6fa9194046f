"""What the sections of the study file share."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

SMALLEST_PUBLIC_GROUP = 10


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


type OneOrMore[Value] = Annotated[tuple[Value, ...], BeforeValidator(listed), Field(min_length=1, max_length=100)]


class Settings(BaseModel):
    """Frozen, and refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
