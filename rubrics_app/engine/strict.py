from pydantic import BaseModel, ConfigDict


class Strict(BaseModel):
    """A part of a rubric. Unknown keys are errors, so that a typo never weakens a gate."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
