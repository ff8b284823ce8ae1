import socket

import pytest

from autoprompt.models import endpoint
from tests.support.calls import open_gateway


@pytest.fixture
async def gateway(tmp_path):
    async with open_gateway(tmp_path / "ledger") as gateway:
        yield gateway


@pytest.fixture
def only_loopback(monkeypatch):
    """Fails a test in which LiteLLM, from its import on, looks up any other host. Retries are quick."""
    others, look_up = [], socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            others.append(host)
            raise socket.gaierror(host)
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setattr(endpoint, "FIRST_PAUSE", 0.001)
    for name in ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"):
        monkeypatch.delenv(name, raising=False)
    yield
    assert others == []
