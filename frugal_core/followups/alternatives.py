"""What the model wrote in place of a sentence, grouped by meaning, and how those rollouts ended.

Recorded rollouts answer this with no model: each is a what-if that the model ran on itself.
"""

from collections import Counter
from dataclasses import dataclass

from frugal_core.common.statistics import Interval, bounded_difference, rate_of
from frugal_core.followups.meaning import Embed, likeness
from frugal_core.traces.trace import SENTENCE_CHARACTERS, UNUSABLE, Trace


@dataclass(frozen=True)
class Alternative:
    """A group of sentences that rollouts wrote in place of the trace's own, and how those rollouts ended.

    Rates are in the data's own terms. They are None where sentences are published without their outcomes.
    """

    sentence: str  # The group's commonest.
    times: int
    is_original: bool  # It means what the trace's own sentence does.
    rate: Interval | None
    effect: Interval | None  # Against the rollouts that keep the trace's own sentence.


def _leaders(sentences: list[str], embed: Embed | None) -> dict[str, str]:
    """For each sentence, the first that means the same."""
    if embed is None:
        return {sentence: sentence for sentence in sentences}
    alike, leaders, firsts = likeness(sentences, sentences, embed) > 0, {}, list[int]()
    for row, sentence in enumerate(sentences):
        first = next((k for k in firsts if alike[row, k]), row)
        leaders[sentence] = sentences[first]
        if first == row:
            firsts.append(row)
    return leaders


def alternatives(trace: Trace, position: int, embed: Embed | None = None) -> list[Alternative]:
    """The alternatives to one sentence, the commonest first. Without `embed`, only equal sentences are grouped."""

    def ending(outcome: int) -> float | None:
        return None if outcome == UNUSABLE else trace.terms.shown(outcome)

    chunk = trace.chunks[position]
    written = [sentence.strip() for sentence in chunk.sentences or chunk.alternatives]
    own, counts = chunk.text.strip()[:SENTENCE_CHARACTERS], Counter(filter(None, written))
    leaders = _leaders(list(dict.fromkeys([own, *(sentence for sentence, _ in counts.most_common())])), embed)
    following = [each for each in trace.chunks[position + 1 : position + 2] if each.index == chunk.index + 1]
    kept = [ending(outcome) for each in following for outcome in each.outcomes]
    found = []
    for leader, times in Counter(leaders[sentence] for sentence in written if sentence).most_common():
        pairs = zip(written, chunk.outcomes, strict=True) if chunk.sentences else ()
        ends = [ending(outcome) for text, outcome in pairs if leaders.get(text) == leader]
        known = [end for end in ends if end is not None]
        rate = rate_of(known) if known else None
        found.append(Alternative(leader, times, leader == own, rate, bounded_difference(kept, ends)))
    return found
