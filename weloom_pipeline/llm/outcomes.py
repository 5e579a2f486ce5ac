"""How a call can fail, named for what the caller should do. No message holds a key or chat text."""

from weloom_pipeline.errors import WeLoomError


class ModelError(WeLoomError):
    """Raised once the client has tried all that could help."""


class Stop(ModelError):
    """End the run and keep what is finished: no other call would fare better."""


class NotConfigured(Stop):
    def __init__(self) -> None:
        super().__init__("No model is configured. Set AI_API_KEY in .env, or AI_API_URL to a server of your own.")


class Cancelled(Stop):
    def __init__(self) -> None:
        super().__init__("Stopped. Finished answers are saved.")


class Split(ModelError):
    """The prompt or its answer is too long: send it in halves."""


class Refused(Split):
    """The provider will not read something in the prompt: halve it to find the passage, then skip that."""


class Skip(ModelError):
    """This call failed; others may not."""


class NoTools(Skip):
    """The model cannot call tools: ask without them."""


# The rest never leave the client, which turns them into one of the above when its tries run out.


class Passing(Skip):
    """Worth sending again as it is."""


class Throttled(Passing):
    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class Rejected(Skip):
    """The provider calls the request itself wrong."""


class BadField(Rejected):
    def __init__(self, message: str, field: str) -> None:
        super().__init__(message)
        self.field = field


class Unusable(Skip):
    """The answer was empty, or not the JSON asked for."""


class CutOff(Split):
    def __init__(self, output_tokens: int, *, was_thinking: bool) -> None:
        super().__init__("The answer was cut off at the output cap. Raise AI_MAX_TOKENS, or set AI_THINKING=disabled.")
        self.output_tokens, self.was_thinking = output_tokens, was_thinking
