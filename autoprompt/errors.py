"""Every error that AutoPrompt raises on purpose. A message names the place and the cure."""


class AutoPromptError(Exception):
    """The root of our errors. The command line prints the message and exits with `exit_status`."""

    exit_status = 1


class InputError(AutoPromptError):
    """A file, key, flag or endpoint that the user must correct."""

    exit_status = 2


class RunError(AutoPromptError):
    """The run cannot give a result now. Finished calls are kept, so the same command resumes it."""


class CallError(AutoPromptError):
    """One model call failed after its retries. It is not stored, and its sample is unscored."""


class RefusedError(CallError):
    """The provider will not answer this one request, so asking again would not help."""


class NotStoredError(CallError):
    """A replay asked for a call that the ledger does not hold."""


class LimitReachedError(AutoPromptError):
    """The run paused at its token or dollar limit. Raising the limit resumes it."""

    exit_status = 3
