"""A user's further arguments for `vllm serve`."""

import re
import shlex
from typing import Annotated

from pydantic import AfterValidator

_REFUSED = dict.fromkeys(("host", "port", "uds", "api-key", "served-model-name"), "Frugal sets it") | {
    "model": "use Frugal’s --model",
    "dtype": "use Frugal’s --dtype",
    "hf-token": "a token belongs in HF_TOKEN",
    "config": "stored rollouts go by the arguments, so give them here",
}
# These say where and how fast a model runs. Any other may change what it writes, as a quantisation does.
_OF_SPEED = re.compile(
    r"(tensor|pipeline|data)-parallel-size|tp|pp|dp|distributed-executor-backend|gpu-memory-utilization"
    r"|kv-cache-memory-bytes|cpu-offload-gb|max-num-(seqs|batched-tokens)|block-size|download-dir"
    r"|(no-)?(enforce-eager|enable-(prefix-caching|chunked-prefill|expert-parallel|log-requests))"
)


def options_in(text: str) -> dict[str, list[str]]:
    """Each option's values, by its name without dashes before it."""
    options: dict[str, list[str]] = {}
    values = None
    for word in shlex.split(text):
        if option := re.fullmatch(r"--?([A-Za-z][^=]*)(?:=(.*))?", word, re.S):
            values = options.setdefault(option[1].replace("_", "-"), [])  # vLLM adds up some that are repeated.
            values += [option[2]] if option[2] else []
        elif values is None:
            raise ValueError("begin with an option, as in --tensor-parallel-size 2")
        else:
            values.append(word)
    return options


def _checked(text: str) -> str:
    if refused := next((name for name in options_in(text) if name in _REFUSED), None):
        raise ValueError(f"leave out --{refused}: {_REFUSED[refused]}")
    return text.strip()


VllmArguments = Annotated[str, AfterValidator(_checked)]


def options_of_content(text: str) -> list[tuple[str, list[str]]]:
    """The options that may change what the model writes, sorted. Stored rollouts go by them."""
    return sorted((name, values) for name, values in options_in(text).items() if not _OF_SPEED.fullmatch(name))
