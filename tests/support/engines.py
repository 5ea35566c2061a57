"""Scripted engines that apply a real chat template, and show their prompts as vLLM, SGLang and llama-server do."""

import json
import random
import threading

from jinja2 import TemplateError

from tests.support.checks import is_check, reply_to_check
from tests.support.servers import Loopback
from tests.support.templates import real_template

BOS = "<|endoftext|>"
_OWNERS = {"vllm": "vllm", "sglang": "sglang", "llama.cpp": "llamacpp"}
_PASSED_ON = ("role", "content", "reasoning_content", "tool_calls", "tool_call_id")


class Engine(Loopback):
    """The model writes `reply` after its generation prompt, or the rest of that. `prompts` are those that it read.

    With `parser`, the chat API takes the thinking out of the content. It answers 404 at the routes in `lacks`.
    """

    def __init__(self, template, reply, kind="vllm", parser=False, lacks=()):
        super().__init__()
        self.kind, self.reply, self.parser, self.lacks = kind, reply, parser, {*lacks}
        self.use(template)
        self.prompts, self.requests, self.faults, self._lock = [], [], {}, threading.Lock()

    def use(self, name):
        self.template = real_template(name)
        self.tokenizer = self.template.tokenizer

    def flags(self):
        return ["--endpoint", f"{self.url}/v1", "--api", "chat", "--model", "m"]

    def rendered(self, body):
        messages = [_as_read(message) for message in body["messages"]]
        goes_on, prefix = body.get("continue_final_message", False), ""
        if goes_on and self.kind == "sglang":
            goes_on, prefix = False, messages.pop()["content"]
        text = self.tokenizer.apply_chat_template(
            messages,
            tools=body.get("tools"),
            tokenize=False,
            add_generation_prompt=not goes_on,
            continue_final_message=goes_on,
            **body.get("chat_template_kwargs", {}),
        )
        return BOS + text + prefix

    def prompt_for(self, question, **arguments):
        return self.rendered({"messages": [{"role": "user", "content": question}], "chat_template_kwargs": arguments})

    def answer(self, request):
        if request.command == "GET":
            return request.reply(200, json.dumps({"data": [{"id": "m", "owned_by": _OWNERS[self.kind]}]}).encode())
        body = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
        self.requests.append((request.path, body))
        routes = {"/v1/completions": self._complete, "/v1/chat/completions": self._chat}
        if self.kind == "llama.cpp":
            routes |= {"/apply-template": self._apply, "/tokenize": lambda body: {"tokens": []}}
        else:
            routes |= {"/tokenize": self._tokenize, "/detokenize": self._detokenize}
        if request.path in self.lacks or request.path not in routes:
            return request.reply(404)
        if status := self.faults.get(request.path):
            return request.reply(status)
        try:
            with self._lock:
                reply = routes[request.path](body)
        except (TemplateError, TypeError, ValueError) as error:
            return request.reply(400, json.dumps({"error": {"message": str(error)}}).encode())
        return request.reply(200, json.dumps(reply).encode())

    def _apply(self, body):
        return {"prompt": self.rendered(body).removeprefix(BOS)}

    def _tokenize(self, body):
        if "messages" in body:
            return {"tokens": self.tokenizer.encode(self.rendered(body))}
        return {"tokens": self.tokenizer.encode((BOS if body.get("add_special_tokens", True) else "") + body["prompt"])}

    def _detokenize(self, body):
        is_sglang = self.kind == "sglang"
        skips = is_sglang and body.get("skip_special_tokens", True)
        return {"text" if is_sglang else "prompt": self.tokenizer.decode(body["tokens"], skip_special_tokens=skips)}

    def _complete(self, body):
        prompt = body["prompt"]
        return self._written(BOS + prompt if isinstance(prompt, str) else self.tokenizer.decode(prompt), body)

    def _chat(self, body):
        reply = self._written(prompt := self.rendered(body), body)
        [choice] = reply["choices"]
        choice["message"] = {"content": (text := choice.pop("text"))}
        marks = self.template.thinking.own
        if self.parser and (marks.are_open(prompt) or text.startswith(marks.opening)):
            thinking, _, content = text.removeprefix(marks.start).partition(marks.closing)
            choice["message"] = {"reasoning": thinking, "content": content}
        return reply

    def _written(self, prompt, body):
        if is_check(prompt):
            whole = self._checked(prompt, body["seed"] if body["temperature"] else None)
        else:
            self.prompts.append(prompt)
            begun = next(size for size in range(len(self.reply), -1, -1) if prompt.endswith(self.reply[:size]))
            whole = self.reply[begun:] + f" Ref {random.Random(body['seed']).randrange(10**6)}."
        ids = self.tokenizer.encode(whole)[: body["max_tokens"]]
        text = self.tokenizer.decode(ids)
        return {
            "choices": [{"text": text, "finish_reason": "stop" if text == whole else "length"}],
            "usage": {"prompt_tokens": len(self.tokenizer.encode(prompt)), "completion_tokens": len(ids)},
        }

    def _checked(self, prompt, seed):
        if prompt == self.prompt_for("Say hello."):
            return self.reply
        if prompt.endswith("The secret word is"):
            return prompt.partition("The secret word is")[2].partition(".")[0]
        return reply_to_check(prompt, seed)


def _as_read(message):
    """Engines hand a template only the fields that they know, with the arguments of calls parsed."""
    read = {name: message[name] for name in _PASSED_ON if name in message}
    for call in read.get("tool_calls", ()):
        call["function"] = call["function"] | {"arguments": json.loads(call["function"]["arguments"])}
    return read
