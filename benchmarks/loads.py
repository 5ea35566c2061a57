"""The two kinds of work that engines are compared on. `tokens` is the longest reply.

Each is 128 requests. `scale` takes that share of its questions or traces, for a model too slow for them all.
"""

from dataclasses import replace
from itertools import accumulate

from frugal_core import Sampling
from frugal_core.backends.protocol import Request
from frugal_core.backends.templates import Template
from frugal_core.branching.evaluation import EVALUATION
from frugal_core.branching.signals import reference_questions
from frugal_core.common.paths import SHIPPED
from frugal_core.traces import prompts
from frugal_core.traces.own_chunks import snap
from frugal_core.traces.splitting import split

QUESTIONS, BRANCHES = 32, 4
TRACES, TRACE_TOKENS, CUTS, ROLLOUTS = 16, 500, 4, 2


def voting(template: Template, tokens: int, *, scale: float = 1) -> list[Request]:
    """Four branches of each of 32 shipped questions."""
    sampling, questions = Sampling(max_tokens=tokens), reference_questions()[: max(1, round(scale * QUESTIONS))]
    asked = [prompts.build(template, question).text for question in questions]
    return [sampling.request(prompt, number) for prompt in asked for number in range(BRANCHES)]


def resampling(template: Template, tokens: int, *, scale: float = 1) -> list[Request]:
    """Two rollouts at four evenly spaced cuts of each of 16 traces. A trace is 500 tokens of recorded replies."""
    sampling, tokenizer, requests = Sampling(max_tokens=tokens), template.tokenizer, list[Request]()
    for solution in EVALUATION.read(SHIPPED / "evaluation.json.gz").solutions[: max(1, round(scale * TRACES))]:
        prompt = prompts.build(template, solution.question).text
        replies = "\n\nLet me try again. ".join(branch.text for branch in solution.branches)
        trace = tokenizer.decode(tokenizer.encode(replies, add_special_tokens=False)[:TRACE_TOKENS])
        prefixes = list(accumulate(snap(prompt, split(trace), template)[:-1], initial=prompt))
        for cut in range(1, CUTS + 1):
            prefix = prefixes[cut * (len(prefixes) - 1) // CUTS]
            requests += [replace(sampling.request(prefix, n), context=prefixes[-1]) for n in range(ROLLOUTS)]
    return requests
