"""Disk space held back, so that the calls in flight can still be stored when the disk fills up."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

SPARE_BYTES = 32 * 2**20


class SpareRoom:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._file: IO[bytes] | None = None

    def hold(self) -> None:
        """Only the first call does anything. The file has no name, so a kill leaves nothing behind."""
        folder, self._folder = self._folder, None
        if folder is None:
            return
        with suppress(OSError):
            size = min(SPARE_BYTES, shutil.disk_usage(folder).free // 2)
            self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(self._file.fileno(), 0, size)
            else:
                self._file.write(bytes(size))

    def free(self) -> None:
        if self._file:
            self._file.close()
