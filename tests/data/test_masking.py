import json

import pytest

from autoprompt.data.masking import mask_credentials
from autoprompt.data.trajectory import Trajectory, Turn

# Made up, and put together here so that no scanner takes this file for a leak.
FILL = "a1B2" * 9


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("key is\n@", f"sk-proj-{FILL}"),
        ("git clone https://@/x", f"ghp_{FILL}"),
        ("id @ used", "AKIA" + "A1B2" * 4),
        ("cookie @", f"eyJ{FILL}.eyJ{FILL}.{FILL}"),
        ('curl -H "Authorization: Bearer @"', FILL),
        ("postgres://app:@", "hunter"),
        ('{"password": "@"}', "correct-horse"),
        ("export DB_PASSWORD=@\nls", "swordfish"),
        ("login --token @ now", FILL),
        ('{"client_secret": "@"}', FILL),
        ("api_key: @\n", FILL),
        ("AWS_SECRET_ACCESS_KEY=@", f"{FILL}/+x"),
        ("-----BEGIN RSA PRIVATE KEY-----\n@\n-----END RSA PRIVATE KEY-----", f"{FILL}\n{FILL}=="),
    ],
)
@pytest.mark.parametrize("wrap", [str, json.dumps, lambda text: json.dumps(json.dumps(text))], ids=range(3))
def test_a_credential_is_masked_even_inside_json(form, secret, wrap):
    tail = "@db/x" if "://" in form else ""
    given = Trajectory((Turn("env", wrap(form.replace("@", secret) + tail)),))
    masked, count = mask_credentials(given)
    assert (masked.turns[0].observation, count) == (wrap(form.replace("@", "<masked-1>") + tail), 1)
    assert mask_credentials(masked) == (masked, 0)


def test_one_secret_has_one_mask_wherever_it_shows():
    given = Trajectory((Turn("cat key", FILL), Turn(f"TOKEN={FILL} PASSWORD=other99x", "")), task=f"use {FILL}")
    masked, count = mask_credentials(given)
    first, second = masked.turns
    assert (first.observation, masked.task, count) == ("<masked-1>", "use <masked-1>", 2)
    assert second.action == "TOKEN=<masked-1> PASSWORD=<masked-2>"


@pytest.mark.parametrize(
    "text",
    [
        "password = forms.CharField(max_length=128)",
        "token = tokens[0]; secret = self.secret_key2; password=password1",
        'token = "left_paren"; SORT_KEY=created',
        "max_tokens=16384000 next_page_token=abc123def456",
        'API_KEY="$OPENAI_API_KEY" api_key="your-key-here"',
        "task-0123456789abcdef0123456789 commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "https://example.com:8080/a@b Bearer authentication",
        "the secret sha256sum of a token base64encoded",
    ],
)
def test_code_and_prose_are_left_alone(text):
    given = Trajectory((Turn("cat", text),))
    assert mask_credentials(given) == (given, 0)
