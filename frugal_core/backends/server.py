"""An OpenAI-compatible completions endpoint, as a `Generator`.

Each request asks for one sample, with its own seed. Servers variously ignore `n`, refuse it, or count the usage
of only one choice.
"""

import math
import os
import warnings
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from statistics import fmean
from typing import Any

import httpx2
import openai

from frugal_core.backends.protocol import Completion, Listener, Request, Sampling, TokenReading
from frugal_core.backends.templates import template_of
from frugal_core.common.errors import FrugalError
from frugal_core.common.formatting import shorten

_FAILURES_IN_A_ROW = 8
_BROKEN_REPLY = (openai.APIResponseValidationError, ValueError, TypeError, AttributeError, LookupError)
_PASSING = (openai.APITimeoutError, openai.RateLimitError, openai.InternalServerError, *_BROKEN_REPLY)
_SENT_HEADERS = {"host", "accept", "accept-encoding", "connection", "content-type", "content-length", "user-agent"}


def key_for(endpoint: str) -> str:
    """FRUGAL_API_KEY belongs to FRUGAL_ENDPOINT, and goes nowhere else."""
    paired = os.environ.get("FRUGAL_ENDPOINT", "").strip().rstrip("/") == endpoint
    return os.environ.get("FRUGAL_API_KEY", "").strip() if paired else ""


class Server:
    def __init__(
        self, endpoint: str, name: str, tokenizer: str, concurrency: int, timeout: float, retries: int
    ) -> None:
        self._endpoint, self._key = endpoint, key_for(endpoint)
        # The client's retries back off and honour Retry-After. A redirect could carry the key to another place.
        http = httpx2.Client(follow_redirects=False, event_hooks={"request": [self._set_headers]})
        self._client = openai.OpenAI(
            base_url=endpoint, api_key="unused", timeout=timeout, max_retries=retries, http_client=http
        )
        self._pool = ThreadPoolExecutor(concurrency)
        self._standard_only = self._no_prompt_logprobs = False
        self.name = name or self._only_model()
        self.template = template_of(tokenizer or self.name)
        self.notices = list[str]()

    @property
    def identity(self) -> str:
        return f"server/{self._endpoint}/{self.name}"

    def _set_headers(self, request: httpx2.Request) -> None:
        """Drops whatever the client took from OPENAI_* variables, which were meant for another service."""
        for name in {*request.headers} - _SENT_HEADERS:
            del request.headers[name]
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"

    def _describe(self, error: Exception) -> str:
        words = f"a broken reply ({type(error).__name__})" if isinstance(error, _BROKEN_REPLY) else str(error)
        if isinstance(error, openai.APIStatusError):
            words = f"HTTP {error.status_code} {error.body or ''}"
        words = shorten(words.replace(self._key, "[key]") if self._key else words, 300)
        if isinstance(error, openai.AuthenticationError) and not self._key:
            words += " No key was sent: FRUGAL_API_KEY goes only to the endpoint in FRUGAL_ENDPOINT."
        return f"{self._endpoint}: {words}"

    def _only_model(self) -> str:
        try:
            names = [model.id for model in self._client.models.list()]
        except (openai.OpenAIError, *_BROKEN_REPLY) as error:
            raise FrugalError(self._describe(error)) from None
        if len(names) != 1:
            raise FrugalError(f"Name one of the models at {self._endpoint}: {', '.join(names[:10])}.")
        return names[0]

    def generate(
        self, requests: Sequence[Request], sampling: Sampling, listener: Listener | None = None, context: str = ""
    ) -> list[Completion | None]:
        """A reply that still fails after its retries is an `error`. A server that only fails ends the call."""
        listener = listener or Listener()
        results: list[Completion | None] = [None] * len(requests)
        pending = {self._pool.submit(self._complete, request, sampling): n for n, request in enumerate(requests)}
        failed, in_a_row = dict[int, Completion](), 0
        try:
            while pending and not listener.stop.is_set():
                for future in sorted(wait(pending, 0.2, FIRST_COMPLETED).done, key=lambda f: bool(f.exception())):
                    number, completion = pending.pop(future), future.result()
                    if completion.finish != "error":
                        results[number], in_a_row = completion, 0
                        listener.on_done(number, completion)
                        continue
                    failed[number], in_a_row = completion, in_a_row + 1
                    if in_a_row >= _FAILURES_IN_A_ROW or len(failed) == len(requests):
                        raise FrugalError(f"The server keeps failing. {completion.text}")
        finally:
            for future in pending:
                future.cancel()
        for number, completion in failed.items():  # Held back until now, so that an outage isn't stored as results.
            results[number] = completion
            listener.on_done(number, completion)
        if sampling.temperature:
            self._notice_identical(requests, results)
        return results

    def _post(self, **body: object) -> Any:
        """The client's typed `completions.create` is deprecated with OpenAI's own models, but the route lives on."""
        return self._client.post("/completions", cast_to=object, body={"model": self.name, **body})

    def _complete(self, request: Request, sampling: Sampling) -> Completion:
        options: dict[str, Any] = sampling.model_dump(include={"temperature", "top_p"})
        options |= {"stop": list(self.template.stops)} if self.template.stops else {}
        options |= {"logprobs": 1} if request.wants_logprob else {}
        # Unless told otherwise, llama-server samples with a top-k of 40 and a min-p of 0.05.
        extended = bool(sampling.top_k) or not self._standard_only
        options |= {"top_k": sampling.top_k or -1, "min_p": 0} if extended else {}
        limit = sampling.token_limit(self.template)
        try:
            return _completion(self._post(prompt=request.prompt, seed=request.seed, max_tokens=limit, **options), limit)
        except _PASSING as error:
            return Completion(self._describe(error), 0, "error")
        except openai.OpenAIError as error:
            refused = isinstance(error, openai.BadRequestError | openai.UnprocessableEntityError)
            if (
                refused
                and extended
                and not sampling.top_k
                and any(name in self._describe(error) for name in ("top_k", "min_p"))
            ):
                self._standard_only = True
                return self._complete(request, sampling)
            raise FrugalError(self._describe(error)) from None

    def _notice_identical(self, requests: Sequence[Request], results: Sequence[Completion | None]) -> None:
        texts = defaultdict[str, list[str]](list)
        for request, result in zip(requests, results, strict=True):
            if result and result.tokens > 30:  # Short replies often agree by chance.
                texts[request.prompt].append(result.text)
        batches = [batch for batch in texts.values() if len(batch) >= 4]
        notice = f"A whole batch came back identical: {self._endpoint} may ignore the temperature or the seeds."
        if batches and all(len({*batch}) == 1 for batch in batches) and notice not in self.notices:
            self.notices.append(notice)
            warnings.warn(notice, stacklevel=2)

    def read(self, prompt: str, start: int, end: int) -> list[TokenReading] | None:
        if self._no_prompt_logprobs:
            return None
        try:
            reply = self._post(prompt=prompt, echo=True, logprobs=5, max_tokens=1, temperature=1)
            readings = _readings(reply["choices"][0]["logprobs"], prompt, start, end)
        except (openai.BadRequestError, openai.UnprocessableEntityError):
            return None
        except _BROKEN_REPLY:
            readings = None
        except openai.OpenAIError as error:
            raise FrugalError(self._describe(error)) from None
        self._no_prompt_logprobs = readings is None
        return readings


def _completion(reply: Any, limit: int) -> Completion:
    choice = reply["choices"][0]
    text, finish, logprobs = choice["text"], choice.get("finish_reason"), choice.get("logprobs") or {}
    if not isinstance(text, str) or finish in ("error", "abort", "content_filter"):
        raise ValueError
    tokens = int((reply.get("usage") or {}).get("completion_tokens") or min(limit, math.ceil(len(text) / 4)))
    # OpenAI's form, or the chat form that llama-server answers in.
    values = logprobs.get("token_logprobs") or [token["logprob"] for token in logprobs.get("content") or ()]
    return Completion(text, tokens, "length" if finish == "length" else "end", fmean(values) if values else None)


def _readings(logprobs: Any, prompt: str, start: int, end: int) -> list[TokenReading] | None:
    """The entropy is a lower bound: what the five likeliest tokens leave over counts as one more."""
    readings, position = list[TokenReading](), len(prompt)
    tokens = list(zip(logprobs["tokens"], logprobs["token_logprobs"], logprobs["top_logprobs"], strict=True))
    for text, logprob, top in reversed(
        tokens[:-1]
    ):  # From the end, since the server may have put a BOS token in front.
        position -= len(text)
        if position < end and position + len(text) > start and logprob is not None:
            shares = [math.exp(value) for value in top.values()]
            entropy = -sum(share * math.log(share) for share in (*shares, 1 - sum(shares)) if share > 0)
            readings.append(TokenReading(text, entropy, -logprob, max(shares)))
    return readings[::-1] if position <= start else None
