from dataclasses import dataclass, field

from .endpoint import OutputMode


@dataclass
class Outcome:
    """What a test of an endpoint found."""

    connected: bool = False
    output_mode: OutputMode | None = None
    """The best mode, if the endpoint gave a reply of the right shape in any."""
    caught: bool = False
    """The judge found the planted error, and its quotes were verified."""
    problem: str = ""
    quotes: list[str] = field(default_factory=list)
    justification: str = ""
    notes: list[str] = field(default_factory=list)
    seconds: float = 0
    tokens: int = 0
