"""Ollama is asked through its own API, which alone continues raw text and samples as it is told."""

import json
import os
import shutil
import subprocess

import pytest

from frugal_core import FrugalError, Method, Model, Outcome, Sampling, check, solve, trace
from frugal_core.backends.protocol import Completion
from frugal_core.common.errors import TooLong
from tests.support.models import SMOL
from tests.support.servers import Loopback, closed_port, serving

pytestmark = pytest.mark.filterwarnings("ignore")
BEGUN = [{"response": " It is"}, {"response": " 7."}]
DONE = {"response": "", "done": True, "done_reason": "stop", "prompt_eval_count": 4, "eval_count": 3}

MODELFILE = '''FROM GGUF
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER num_thread 1
PARAMETER top_k 1
'''


class ScriptedOllama(Loopback):
    def __init__(self, *lines):
        super().__init__()
        self.lines, self.digest, self.requests = lines, "first", []

    def answer(self, request):
        listings = {
            "/v1/models": {"data": [{"id": "m:latest", "owned_by": "library"}]},
            "/api/tags": {"models": [{"name": "m:latest", "digest": self.digest}]},
        }
        if request.command == "GET":
            return request.reply(200, json.dumps(listings[request.path]).encode())
        self.requests.append((request.path, json.loads(request.rfile.read(int(request.headers["Content-Length"])))))
        return request.reply(200, "".join(f"{json.dumps(line)}\n" for line in self.lines).encode())

    def model(self, **options):
        return Model(endpoint=f"{self.url}/v1", model="m", tokenizer="none", retries=0, **options)


def ask(model, prefix=""):
    backend = model.open()
    return backend.submit(Sampling(max_tokens=9).request(backend.template.prompt("Q?") + prefix, 0)).result()


def test_a_prompt_goes_raw_with_ollamas_own_sampling_and_truncation_off():
    with ScriptedOllama(*BEGUN, DONE) as server:
        assert ask(server.model(extra_body={"options": {"num_ctx": 512}})) == Completion(" It is 7.", 3, "end")
    [(path, body)] = server.requests
    assert (path, body["raw"], body["truncate"], body["shift"]) == ("/api/generate", True, False, False)
    wanted = {"top_k": -1, "repeat_penalty": 1, "temperature": 0.7, "num_predict": 9, "num_ctx": 512}
    assert wanted.items() <= body["options"].items()


@pytest.mark.parametrize(("last", "cause"), [([], "broke off"), ([{"error": "The runner died"}], "The runner died")])
def test_half_a_reply_is_a_failure(last, cause):
    with ScriptedOllama(*BEGUN, *last) as server:
        reply = ask(server.model())
    assert (reply.finish, cause in reply.text) == ("error", True)


def test_other_weights_under_the_same_name_start_afresh():
    with ScriptedOllama(*BEGUN, DONE) as server:
        for server.digest in ("first", "first", "second"):
            solve("Q?", server.model(), method=Method(max_branches=1), check=False)
    assert len(server.requests) == 2


def test_its_chat_api_gives_thinking_and_calls_but_continues_nothing():
    calls = [{"function": {"index": index, "name": "send", "arguments": {"to": index}}} for index in (0, 1)]
    messages = [{"thinking": "H"}, {"thinking": "m."}, {"content": "7"}, *({"tool_calls": [call]} for call in calls)]
    with ScriptedOllama(*({"message": message} for message in messages), DONE) as server:
        text = ask(server.model(api="chat")).text
        with pytest.raises(FrugalError, match="may not continue a reply"):
            ask(server.model(api="chat"), "It is")
    assert text.startswith("<think>\nHm.\n</think>\n\n7\n<tool_call>")
    assert ('{"to": 0}' in text, '{"to": 1}' in text) == (True, True)
    assert [(path, body["options"]["top_k"]) for path, body in server.requests] == [("/api/chat", -1)]


@pytest.fixture
def ollama(tmp_path):
    """The address of a real Ollama that has SmolLM2-135M."""
    program, gguf = os.environ.get("FRUGAL_OLLAMA") or shutil.which("ollama"), os.environ.get("FRUGAL_GGUF")
    if not (program and gguf):
        pytest.skip("needs ollama, on PATH or in FRUGAL_OLLAMA, and SmolLM2-135M in FRUGAL_GGUF")
    url = f"http://127.0.0.1:{closed_port()}"
    own = {"HOME": str(tmp_path), "OLLAMA_MODELS": str(tmp_path / "models"), "OLLAMA_HOST": url, "OLLAMA_NO_CLOUD": "1"}
    (tmp_path / "Modelfile").write_text(MODELFILE.replace("GGUF", gguf))
    with serving([program, "serve"], url, env=os.environ | own, stderr=subprocess.DEVNULL) as process:
        try:
            subprocess.run(
                [program, "create", "smol"], cwd=tmp_path, env=os.environ | own, check=True, capture_output=True
            )
            yield f"{url}/v1"
        finally:
            process.terminate()  # Only then does it end the process that runs its model.
            process.wait()


@pytest.mark.slow
def test_the_real_ollama(ollama):
    model = Model(endpoint=ollama, tokenizer=SMOL, extra_body={"options": {"num_ctx": 256}})
    text, five = "First we take 2. Then we add 3 to it. The answer is 5.", Outcome(kind="pattern", pattern="5")
    short = Sampling(max_tokens=8)
    # Its check passes only if the prefix is continued, and the model's own top-k of 1 is off.
    result = trace("What is 2 + 3?", model, text=text, outcome=five, sampling=short, strategy="paper", rollouts=2)
    assert (result.generated, model.open().doubts) == (6, ())
    weighted = Method(mode="static", max_branches=2, weighted=True)
    for each in (model, model.but(api="chat")):
        branches = solve("Name a colour.", each, method=weighted, sampling=short, check=False).branches
        assert all(0 < branch.tokens <= 8 and branch.logprob < 0 for branch in branches)
    assert "completions API" in str(check(model.but(api="chat")))
    with pytest.raises(TooLong):
        ask(model, " a b" * 200)
