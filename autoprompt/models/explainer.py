"""What to tell the user when a model cannot be called. Secrets are taken out here."""

import os
import re
from collections.abc import Mapping
from urllib.parse import unquote, urlsplit

from autoprompt.errors import InputError
from autoprompt.models.faults import REFUSALS, FaultError, Kind
from autoprompt.models.secrets import secrets_in
from autoprompt.models.settings import ModelSpec

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_KEY_SHAPE = re.compile(r"\bsk-[\w*-]{8,}|(?<=Bearer )\S{8,}|(?<=[?&]key=)[\w-]+")


class Explainer:
    """Writes one model's error messages. `names` gives the user's own word for a key of the spec, such as a flag."""

    def __init__(self, spec: ModelSpec, role: str, names: Mapping[str, str], api_key: str | None) -> None:
        self._spec = spec
        self._role = role
        self._names = names
        self._api_key = api_key

    def key(self, name: str) -> str:
        return self._names.get(name, f"models.{self._role}.{name}")

    @property
    def section(self) -> str:
        return self.key("model").removesuffix(".model")

    def api_key(self) -> str | None:
        variable = self._spec.api_key_env
        key = (self._api_key or os.environ.get(variable or "", "")).strip()
        if variable and not key:
            # Anything else may be the key itself, pasted in by mistake.
            shown = f" {variable}" if re.fullmatch(r"[A-Z][A-Z0-9_]*", variable) else " that it names"
            raise InputError(
                f"{self.key('api_key_env')}: the environment variable{shown} is not set. Put the key in it, "
                "and give only the variable's name here."
            )
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{self.key('api_key_env')}: the key holds characters that no key has. Copy it again.")
        return key or None

    def where(self, replica: int) -> str:
        if self._spec.function:
            return f"the function {self._spec.model}"
        if not self._spec.base_url:
            return f"the server of {self._spec.model}"
        url = urlsplit(self._spec.base_url[replica])
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"

    def said(self, fault: FaultError) -> str:
        """The fault in one short line, without the keys that servers like to quote."""
        text = fault.text
        secrets = [value for name, value in os.environ.items() if _SECRET_NAME.search(name) and len(value) >= 8]
        secrets += [self._api_key or "", os.environ.get(self._spec.api_key_env or "", "")]
        secrets += [part for value in secrets_in(self._spec.extra_body) for part in (value, value.rpartition(" ")[2])]
        for url in map(urlsplit, self._spec.base_url):
            secrets += [unquote(url.password or ""), url.query]
        for secret in sorted({each.strip() for each in secrets} - {""}, key=len, reverse=True):
            text = re.sub(rf"\b{re.escape(secret)}\b" if len(secret) < 8 else re.escape(secret), "***", text)
        text = " ".join("".join(c if c.isprintable() else " " for c in _KEY_SHAPE.sub("***", text)).split())
        return text.rstrip(".") if len(text) <= 300 else f"{text[:300]}…"

    def mistake(self, fault: FaultError, replica: int) -> InputError:
        """The error for a fault that every call would meet. It names the setting to change."""
        spec, where, said = self._spec, self.where(replica), self.said(fault)
        if spec.function:
            return InputError(f"{self.section}: {where} fails ({said}). Correct it, and run again.")
        address = self._address_key()
        if fault.kind is Kind.BAD_KEY:
            cure = "Give a valid key."
            if "api_key_env" not in self._names:
                cure = "Name the environment variable that holds a valid key."
            key, text = "api_key_env", f"{where} did not accept the key ({said}). {cure}"
        elif fault.kind is Kind.NO_CREDIT:
            key = "api_key_env"
            text = f"the account at {where} has no credit or quota left ({said}). Add some, or use another key."
        elif fault.kind is Kind.PROMPT_CUT:
            key = address
            text = (
                f"{where} drops a part of long prompts ({said}), so their scores would be wrong. Give it a longer "
                "context: for Ollama, start it with OLLAMA_CONTEXT_LENGTH. For the world model you can also set "
                "max_history_chars."
            )
        elif fault.kind is Kind.BAD_MODEL and spec.base_url:
            key, text = "model", f"{where} has no model '{spec.model}' ({said}). Give the name that it serves."
        elif fault.kind is Kind.BAD_MODEL:
            cure = f"Write provider/name, or set {self.key('base_url')} for your own server."
            key, text = "model", f"'{spec.model}' is not a known model ({said}). {cure}"
        elif fault.kind is Kind.UNREACHABLE:
            cure = "Start the server, or correct the address." if spec.base_url else "Check the network."
            key, text = address, f"cannot reach {where} ({said}). {cure}"
        elif fault.kind in REFUSALS and (refused := self.refused_key(fault)):
            key, text = refused, f"{where} refuses the request ({said}). Change or remove the setting that it names."
        elif fault.kind in REFUSALS:
            key, text = "model", f"{where} refuses our requests ({said}). Mend what it names, or use another model."
        else:
            cure = "Check the server and its address, which usually ends in /v1." if spec.base_url else "Try later."
            key, text = address, f"{where} does not answer as a chat endpoint ({said}). {cure}"
        return InputError(f"{self.key(key)}: {text}")

    def refused_key(self, fault: FaultError) -> str | None:
        """The setting that a refusal names, if any."""
        keys = dict.fromkeys(self._spec.extra_body, "extra_body")
        keys |= {name: name for name in ("temperature", "stop") if getattr(self._spec, name) not in (None, ())}
        return next((key for word, key in keys.items() if re.search(rf"\b{re.escape(word)}\b", fault.text)), None)

    def _address_key(self) -> str:
        if self._spec.base_url:
            return "base_url"
        return "serve" if self._spec.serve else "model"
