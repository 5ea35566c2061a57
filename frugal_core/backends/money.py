"""What requests cost, and a hard limit on that.

Every attempt at a request first holds the most that it could cost, and then settles for what it did. So the limit holds
whatever is in flight. Holding and settling happen on the connections' thread; any thread may read the totals.
"""

import asyncio
import math
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Annotated, NamedTuple

from frugal_core.common.errors import OutOfMoney, Unavailable
from frugal_core.common.formatting import money
from frugal_core.common.settings import Settings, setting
from frugal_core.common.stop import Stop

_FEWEST_TOKENS = 16  # A reply with less room than this isn't worth its prompt.
_POLL_SECONDS = 0.2
_AS_THE_MODEL = "For a million {} tokens. -1: the same as the model's."

# Enters a cost, also under the key of a part of the work unless that is empty. It returns the total so far.
Ledger = Callable[[float, str], float]


class ModelPrices(Settings):
    """One model's prices, and the limits on what may be spent."""

    price: Annotated[float, setting("Price of output", "For a million generated tokens.", 0, step=0.1)] = 0.0
    prompt_price: Annotated[float, setting("Price of input", "For a million prompt tokens.", 0, step=0.1)] = 0.0
    max_cost: Annotated[
        float,
        setting("Most money (0: no limit)", "A hard limit on all that one start may spend on servers.", 0, step=0.5),
    ] = 0.0
    max_total_cost: Annotated[
        float,
        setting(
            "Most money in all (0: no limit)",
            "A hard limit on all the starts of a study, an evaluation or the work on one question together.",
            0,
            step=0.5,
        ),
    ] = 0.0

    def of(self, prompt_tokens: float, tokens: float) -> float:
        return (prompt_tokens * self.prompt_price + tokens * self.price) / 1e6


class Prices(ModelPrices):
    """Prices and limits in any one currency, with those of a judge."""

    judge_price: Annotated[
        float, setting("Judge’s price of output", _AS_THE_MODEL.format("generated"), -1, step=0.1, advanced=True)
    ] = -1.0
    judge_prompt_price: Annotated[
        float, setting("Judge’s price of input", _AS_THE_MODEL.format("prompt"), -1, step=0.1, advanced=True)
    ] = -1.0

    @property
    def of_judge(self) -> "Prices":
        return Prices(
            price=self.price if self.judge_price < 0 else self.judge_price,
            prompt_price=self.prompt_price if self.judge_prompt_price < 0 else self.judge_prompt_price,
        )


class Bill(NamedTuple):
    """The tokens and the cost that a server reports for one reply. Each is None where it doesn't say."""

    prompt_tokens: int | None = None
    tokens: int | None = None
    cost: float | None = None
    cut_off: bool = False


class CostLimit:
    """The hard limit on what one start may spend, and its running totals, whichever models the money goes to."""

    def __init__(self) -> None:
        self._most = self._most_in_all = math.inf
        self._ledger: Ledger | None = None
        self.spent = 0.0
        self._by_other_starts = 0.0  # Earlier ones, and those that other processes are running now.
        self.unsure = 0.0  # The part of `spent` that is the worst case, for want of a bill.
        self.held, self.open = 0.0, 0
        self.promised = 0.0  # Set aside for the rulings on rollouts that have been bought.
        self.settled = asyncio.Event()
        self._promising = threading.Lock()

    def open_account(self, prices: ModelPrices, ledger: Ledger) -> None:
        """Keep to the limits in `prices` too, and enter each later payment in the ledger."""
        self._most = min(self._most, prices.max_cost or math.inf)
        self._most_in_all = min(self._most_in_all, prices.max_total_cost or math.inf)
        self._ledger, self._by_other_starts = ledger, max(ledger(0, "") - self.spent, 0)

    @property
    def limit(self) -> float:
        """The most that this start may spend."""
        return min(self._most, self._most_in_all - self._by_other_starts)

    @property
    def total(self) -> float:
        return self._by_other_starts + self.spent

    def pay(self, cost: float, part: str = "") -> None:
        self.spent += cost
        if cost and self._ledger:
            self._by_other_starts = max(self._ledger(cost, part) - self.spent, 0)

    def refusal(self) -> OutOfMoney:
        if self.limit < self._most:
            return OutOfMoney(
                f"The limit of {money(self._most_in_all)} on money in all was reached. Raise it to go on."
            )
        return OutOfMoney(f"The limit of {money(self._most)} on money was reached. Start it again to go on.")

    def promise(self, amount: float) -> None:
        """Set money aside for a ruling. A negative amount takes a promise back."""
        with self._promising:
            left = self.promised + amount
            self.promised = left if left > abs(amount) / 1e6 else 0.0

    def may_come_free(self, stop: Stop) -> bool:
        """Wait for what is set aside for others' rulings to be settled. False if none is, or nothing moves."""
        promised, spent = self.promised, None
        while self.promised > promised / 2 and (self.open or spent != self.spent) and not stop.is_set():
            spent = self.spent
            time.sleep(_POLL_SECONDS)
        return self.promised < promised

    def __str__(self) -> str:
        now, in_all = (f" of {money(most)}" if most < math.inf else "" for most in (self._most, self._most_in_all))
        parts = [f"{money(self.spent)}{now} spent"] if self.total or now or in_all else []
        if in_all or not math.isclose(self.total, self.spent):
            parts.append(f"{money(self.total)}{in_all} in all")
        return ", ".join(parts)


class Tariff:
    """One model's prices, and what its bills have shown. `free` says that prices of zero were given on purpose."""

    def __init__(self, given: ModelPrices, free: bool = False) -> None:
        self._given, self._free = given, free
        self.highest = given  # What a request is reckoned at. It rises where bills show the given prices to be too low.
        self.seen = False  # A reply has come, so `highest` can be relied on.
        self.unpriced = False  # It came without a cost, and no price was given.
        self.closed = False
        self.line = asyncio.Lock()  # Its own, so that rulings never wait behind rollouts.

    def learn(self, bill: Bill) -> None:
        self.seen, self.unpriced = True, bill.cost is None and not (self._free or self.highest.of(1, 1))
        if bill.cost is None:
            return
        # A bill doesn't say how its cost divides, so either part may be all of it. Each bill bounds both prices.
        prompt_tokens, tokens = max(bill.prompt_tokens or 0, 1), max(bill.tokens or 0, 1)
        bounds = {"price": 1e6 * bill.cost / tokens, "prompt_price": 1e6 * bill.cost / prompt_tokens}
        if bill.cost > 1.001 * self.highest.of(prompt_tokens, tokens):
            self.highest = self.highest.but(**{name: max(bounds[name], getattr(self.highest, name)) for name in bounds})
        elif bill.cost > 1.001 * self._given.of(prompt_tokens, tokens):
            self.highest = self.highest.but(**{name: min(bounds[name], getattr(self.highest, name)) for name in bounds})


class Hold(NamedTuple):
    """The money that is held for one attempt at a request, and the tokens that it covers."""

    prompt_tokens: int  # At most.
    tokens: int  # What the reply may take. Near the limit that is less than was asked.
    amount: float


@dataclass(frozen=True, eq=False)
class Billing:
    """Holds and settles the cost of requests, at one model's tariff and against a cost limit."""

    cost_limit: CostLimit = field(default_factory=CostLimit)
    tariff: Tariff = field(default_factory=lambda: Tariff(Prices()))
    ruling: float = 0.0  # About what judging the reply will cost, for which money must be left.
    refused: threading.Event | None = None
    part: str = ""  # The key of the total for one part of the work, such as a question of a study.

    async def hold(self, prompt_tokens: int, tokens: int, is_retry: bool = False) -> Hold:
        """Hold the most that a request could cost.

        It waits while what is in flight might still leave enough, and raises `OutOfMoney` once nothing will.
        A retry may fill a gap among samples that are paid for, so it goes first and is the last to be given up.
        """
        cost_limit = self.cost_limit
        async with nullcontext() if is_retry else self.tariff.line:
            if self.refused and self.refused.is_set() and not is_retry:
                raise self._refusal()
            while cost_limit.limit < math.inf and cost_limit.open and not self._fits(prompt_tokens, tokens):
                if not is_retry and self._waits_for_rulings(prompt_tokens, tokens):
                    raise self._refusal()
                cost_limit.settled.clear()
                await cost_limit.settled.wait()
            tokens = self._affordable(prompt_tokens, tokens)
            amount = self.tariff.highest.of(prompt_tokens, tokens) + self.ruling
            cost_limit.held, cost_limit.open = cost_limit.held + amount, cost_limit.open + 1
        return Hold(prompt_tokens, tokens, amount)

    def in_order(self) -> "Billing":
        """A copy that refuses all requests after it refuses one, for samples that are of use only up to a gap."""
        return replace(self, refused=threading.Event())

    def settle(self, hold: Hold, bill: Bill | None) -> None:
        """Release a hold, and pay its bill.

        No bill means that nothing was charged. An empty one, that the worst may have been.
        """
        cost_limit, tariff = self.cost_limit, self.tariff
        cost_limit.open -= 1
        cost_limit.held = cost_limit.held - hold.amount if cost_limit.open else 0.0
        cost_limit.settled.set()  # Those who wait for it run only after this has returned.
        if bill is None:
            return
        cost = self._cost(hold, bill)
        if bill.cost is None and None in (bill.prompt_tokens, bill.tokens):
            cost_limit.unsure += cost - tariff.highest.of(bill.prompt_tokens or 0, bill.tokens or 0)
        cost_limit.pay(cost, self.part)

    def accept(self, hold: Hold, bill: Bill, asked: int) -> None:
        """Learn from a reply's bill, and set money aside for judging the reply.

        Raises `OutOfMoney` if it was cut off only for want of money, since such a reply is no sample.
        """
        self.tariff.learn(bill)
        if bill.cut_off and hold.tokens < asked:
            self.tariff.closed = not self.cost_limit.promised
            raise self._refusal()
        if not bill.cut_off:  # Only a whole reply is judged.
            self.cost_limit.promise(self.ruling)

    def _cost(self, hold: Hold, bill: Bill) -> float:
        if bill.cost is not None:
            return bill.cost
        return self.tariff.highest.of(
            hold.prompt_tokens if bill.prompt_tokens is None else bill.prompt_tokens,
            hold.tokens if bill.tokens is None else bill.tokens,
        )

    @property
    def _free(self) -> float:
        cost_limit = self.cost_limit
        return (
            cost_limit.limit
            - cost_limit.spent
            - cost_limit.held
            - (cost_limit.promised + self.ruling if self.ruling else 0)
        )

    def _fits(self, prompt_tokens: int, tokens: int) -> bool:
        """Whether the request's worst cost fits in the money that is free.

        Nothing fits until a reply has come: the first request goes alone, as its bill may show the prices to be too
        low.
        """
        return self.tariff.seen and self.tariff.highest.of(prompt_tokens, tokens) <= self._free

    def _waits_for_rulings(self, prompt_tokens: int, tokens: int) -> bool:
        """Whether the request can't fit until promised rulings are paid. Waiting would only keep a slot from them."""
        worst = self.tariff.highest.of(prompt_tokens, tokens)
        return bool(self.ruling and self.cost_limit.promised) and worst > self._free + self.cost_limit.held

    def _affordable(self, prompt_tokens: int, tokens: int) -> int:
        prices = self.tariff.highest
        if self.cost_limit.limit == math.inf:
            return tokens
        if self.tariff.unpriced:
            raise Unavailable("The server reports no costs, so a limit on money needs --price and --prompt-price.")
        if self.tariff.closed or (for_reply := self._free - prices.of(prompt_tokens, 0)) < 0:
            raise self._refusal()
        if prices.of(0, tokens) <= for_reply:
            return tokens
        if (room := math.floor(for_reply / prices.of(0, 1))) < _FEWEST_TOKENS:
            raise self._refusal()
        return room

    def _refusal(self) -> OutOfMoney:
        if self.refused:
            self.refused.set()
        return self.cost_limit.refusal()


class Reservation:
    """The money held for one request. It stays held through attempts that cost nothing, so that a retry keeps it."""

    def __init__(self, billing: Billing, prompt_tokens: int, tokens: int) -> None:
        self._billing, self._prompt_tokens, self._tokens = billing, prompt_tokens, tokens
        self._hold: Hold | None = None
        self._has_paid = False

    async def room(self) -> int:
        """Hold money for the next attempt if none is held, and return the tokens that it may ask for."""
        self._hold = self._hold or await self._billing.hold(self._prompt_tokens, self._tokens, is_retry=self._has_paid)
        return self._hold.tokens

    def pay(self, bill: Bill | None) -> None:
        """Settle the hold, if there is one. `bill` means what it does to `Billing.settle`."""
        hold, self._hold, self._has_paid = self._hold, None, True
        if hold:
            self._billing.settle(hold, bill)

    def accept(self, bill: Bill) -> None:
        try:
            if self._hold:
                self._billing.accept(self._hold, bill, asked=self._tokens)
        finally:
            self.pay(bill)
