"""A real PostgreSQL on loopback, for tests marked `services`."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def postgres_server():
    """Start an empty server, and give its URL."""
    programs = _find_programs()
    # PostgreSQL refuses to run as root, and pytest's folders are closed to other users.
    user = {"user": "nobody", "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(prefix="autoprompt-postgres-") as folder:
        if user:
            shutil.chown(folder, user["user"])
        data, log = Path(folder, "data"), Path(folder, "log")
        setup = [programs / "initdb", "-D", data, "-U", "autoprompt", "-A", "trust", "-E", "UTF8", "--locale=C", "-N"]
        subprocess.run(setup, check=True, stdout=subprocess.DEVNULL, cwd=folder, **user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = str(probe.getsockname()[1])
        command = [programs / "postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        with log.open("wb") as output:
            server = subprocess.Popen(command, stdout=output, stderr=output, cwd=folder, **user)
        try:
            deadline = time.monotonic() + 60
            while subprocess.run([programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", port]).returncode:
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"PostgreSQL did not start:\n{log.read_text()}")
                time.sleep(0.05)
            yield f"postgresql+psycopg://autoprompt@127.0.0.1:{port}/postgres"
        finally:
            server.send_signal(signal.SIGINT)
            server.wait()


def _find_programs():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        raise RuntimeError("These tests need PostgreSQL's server. Install it, or put its initdb on the PATH.")
    return Path(found).resolve().parent
