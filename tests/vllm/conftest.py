"""A real vLLM server with a 135M model, started by our launcher. `.ci/vllm` installs vLLM and runs these tests."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path

import pytest

from autoprompt.models.settings import ModelSpec, Serve
from autoprompt.models.vllm.server import serve_vllm

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FLAGS = ("--dtype", "float32", "--max-model-len", "2048", "--enforce-eager", "--worker-cls", "torch_worker.TorchWorker")
FLAGS += ("-cc", '{"custom_ops": ["none"]}')
ON_A_CPU = {
    "VLLM_TARGET_DEVICE": "cpu",
    "VLLM_CPU_KVCACHE_SPACE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "TORCHDYNAMO_DISABLE": "1",
    "PYTHONPATH": str(Path(__file__).parent / "kernels"),
}


@pytest.fixture(scope="package")
def served():
    """The spec that starts it."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in ON_A_CPU.items():
            patch.setenv(name, value)
        yield ModelSpec(model=MODEL, serve=Serve(args=FLAGS), temperature=0, max_tokens=12)


@pytest.fixture(scope="module")
def real(served):
    """The spec of the running server."""
    stack = AsyncExitStack()
    with asyncio.Runner() as runner:
        (url,) = runner.run(stack.enter_async_context(serve_vllm(served))).urls
        yield served.model_copy(update={"serve": None, "base_url": (url,)})
        runner.run(stack.aclose())
