"""The embedded engine's logits against those of `transformers`, which runs under a Python that has it and PyTorch.

python -m benchmarks.engine_logits HuggingFaceTB/SmolLM3-3B /path/to/python
"""

import argparse
import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from autoprompt.models.calls import Message
from autoprompt.models.local.architecture import read_architecture
from autoprompt.models.local.chat import TODAY, Chat
from autoprompt.models.local.conversion import converted
from autoprompt.models.local.network import Network, Text
from autoprompt.models.local.weights import find_weights

CHAT = (
    Message("system", "You are a Linux terminal. Reply to each command with its output only."),
    Message("user", "printf 'pear\\napple\\nfig\\n' > fruit.txt; sort fruit.txt"),
    Message("assistant", "apple\nfig\npear"),
    Message("user", "Explain what the last command did, and then count the lines of fruit.txt."),
)
REFERENCE = """
import sys, numpy, torch, transformers
folder, tokens, out, kind = sys.argv[1:]
model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=getattr(torch, kind))
with torch.no_grad():
    numpy.save(out, model(torch.tensor([[int(t) for t in tokens.split()]])).logits[0].float().numpy())
"""
REFERENCE_TOKENS = """
import sys, json, transformers
tokenizer = transformers.AutoTokenizer.from_pretrained(sys.argv[1])
text = tokenizer.apply_chat_template(json.loads(sys.argv[2]), tokenize=False, add_generation_prompt=True,
                                     strftime_now=lambda form: sys.argv[3])
print(*tokenizer.encode(text, add_special_tokens=False))
"""


def logprobs(logits):
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def ours(folder, tokens, name=None):
    """The last few tokens are read one by one, as a reply's are."""
    model = read_architecture(folder / "config.json", folder.name)
    text, together = Text(Network(converted(name or folder.name, folder, model), model), len(tokens)), len(tokens) - 4
    rows = [text.read(tokens[:together], wanted=together), *(text.read([token]) for token in tokens[together:])]
    return logprobs(np.concatenate(rows))


def theirs(python, folder, tokens, kind="float32"):
    with TemporaryDirectory() as scratch:
        out = Path(scratch) / "logits.npy"
        subprocess.run([python, "-c", REFERENCE, folder, " ".join(map(str, tokens)), out, kind], check=True)
        return logprobs(np.load(out))


def divergence(reference, other):
    """The mean KL divergence over the places, in nats."""
    return float((np.exp(reference) * (reference - other)).sum(axis=-1).mean())


def main(name, python, kind):
    folder = find_weights(name)
    tokens = Chat(name, folder, read_architecture(folder / "config.json", name).vocab_size).encode(CHAT, {})
    chat = json.dumps([vars(message) for message in CHAT])
    written = subprocess.check_output([python, "-c", REFERENCE_TOKENS, folder, chat, f"{TODAY:%d %B %Y}"], text=True)
    reference = theirs(python, folder, tokens, kind)
    own = ours(folder, tokens, name)
    print(f"{len(tokens)} tokens. The chat template gives the same ones: {written.split() == list(map(str, tokens))}")
    print(f"KL divergence {divergence(reference, own):.4f} nats a token")
    print(f"The same likeliest token at {(reference.argmax(-1) == own.argmax(-1)).mean():.0%} of the places")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("python")
    parser.add_argument("--dtype", default="float32")
    arguments = parser.parse_args()
    main(arguments.name, arguments.python, arguments.dtype)
