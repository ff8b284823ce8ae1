"""A vLLM worker for a CPU, for the wheel that was built for GPUs. It runs inside vLLM's own environment.

That wheel has the Python side of the CPU backend but none of its compiled kernels, so these are written here in
PyTorch. The API server, the scheduler, the prefix cache and structured output remain vLLM's.

A cache is shaped (blocks, heads, tokens in a block, head size). A *slot* is a token's place in it, counted through.
"""

import torch
from vllm import _custom_ops
from vllm.v1.worker.block_table import BlockTable
from vllm.v1.worker.cpu_worker import CPUWorker


def assign_slots(table, requests, boundaries, positions):
    owners = torch.repeat_interleave(torch.arange(requests), boundaries[: requests + 1].diff())
    positions = positions[: len(owners)]
    blocks = table.block_table.gpu[owners, positions // table.block_size]
    table.slot_mapping.gpu[: len(owners)] = blocks * table.block_size + positions % table.block_size


def store(keys, values, key_cache, value_cache, slots, _instruction_set, **_scales):
    for new, cache in ((keys, key_cache), (values, value_cache)):
        by_token = cache.transpose(1, 2)
        by_token[torch.unravel_index(slots, by_token.shape[:2])] = new[: len(slots)]


def recall(cache, blocks, length):
    """A sequence's cached vectors, as (tokens, heads, head size)."""
    return cache.transpose(1, 2)[blocks[: length // cache.shape[2] + 1]].flatten(0, 1)[:length]


def attention(query, key_cache, value_cache, output, query_start_loc, seq_lens, scale, block_table, **options):
    if options["alibi_slopes"] is not None or options["s_aux"] is not None or options["softcap"]:
        raise NotImplementedError("only plain causal attention is written here")
    counts = query_start_loc.diff().tolist()
    sequences = zip(query.split(counts), output.split(counts), block_table, seq_lens.tolist(), strict=False)
    for asking, answer, blocks, length in sequences:
        keys, values = recall(key_cache, blocks, length), recall(value_cache, blocks, length)
        shared = asking.unflatten(1, (keys.shape[1], -1))  # several query heads read each key head
        weights = torch.einsum("qhgd,khd->hgqk", shared, keys) * scale
        future = torch.ones(len(asking), length, dtype=torch.bool).triu(length - len(asking) + 1)
        weights = weights.masked_fill_(future, -torch.inf).softmax(-1)
        answer.copy_(torch.einsum("hgqk,khd->qhgd", weights, values).flatten(1, 2))


def sample(logits, seeds):
    generator = torch.Generator()
    rows = zip(logits.softmax(-1), seeds.tolist(), strict=True)
    return torch.cat([torch.multinomial(row, 1, generator=generator.manual_seed(seed)) for row, seed in rows])


class TorchWorker(CPUWorker):
    def __init__(self, *args, **kwargs):
        BlockTable.compute_slot_mapping = assign_slots
        _custom_ops.cpu_attn_reshape_and_cache = store
        _custom_ops.cpu_attention_with_kv_cache = attention
        _custom_ops.cpu_attn_get_scheduler_metadata = lambda **_: None  # a plan for the compiled kernel's threads
        torch.ops._C.fused_gumbel_argmax = sample
        torch.ops._C.greedy_argmax = lambda logits: torch.argmax(logits, dim=-1)
        torch.ops._C.init_cpu_memory_env = lambda _nodes: None  # binds memory to a NUMA node
        super().__init__(*args, **kwargs)
