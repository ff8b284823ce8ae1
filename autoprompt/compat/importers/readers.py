"""The frozen importers, as the reader of files takes them."""

from autoprompt.compat.importers.conversation import bundle_messages
from autoprompt.compat.importers.conversion import to_trajectories
from autoprompt.compat.importers.registry import IMPORTERS
from autoprompt.data.reading import LogReaders

READERS = LogReaders(
    IMPORTERS,
    bundle_messages,
    lambda episodes, domain: [(trajectory, None) for trajectory in to_trajectories(episodes, domain)],
    is_current=False,
)
