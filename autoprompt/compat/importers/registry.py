"""The log formats that we read. The first that recognises a record gets it, so the more specific come first."""

from autoprompt.compat.importers import (
    android_control,
    anthropic,
    atif,
    claude_code,
    codex,
    mini_swe_agent,
    openai_chat,
    openai_responses,
    openhands,
    otel,
    swe_agent,
    tagged_chat,
    terminus_chat,
    webarena,
)

IMPORTERS = (
    atif.IMPORTER,
    android_control.IMPORTER,
    claude_code.IMPORTER,
    codex.IMPORTER,
    swe_agent.IMPORTER,
    openhands.IMPORTER,
    otel.IMPORTER,
    openai_responses.IMPORTER,
    anthropic.IMPORTER,
    mini_swe_agent.IMPORTER,
    webarena.IMPORTER,
    tagged_chat.IMPORTER,
    terminus_chat.IMPORTER,
    openai_chat.IMPORTER,
)
