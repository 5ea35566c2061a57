"""Opening a model for a run."""

import threading
from concurrent.futures import Future
from dataclasses import replace
from functools import partial

from frugal_core.backends.model import Model
from frugal_core.backends.money import ModelPrices, Prices, Tariff
from frugal_core.backends.protocol import Backend
from frugal_core.common.stop import fail, fulfil, result_of
from frugal_core.rollouts.client import Client
from frugal_core.rollouts.engines import with_engine
from frugal_core.rollouts.monitor import Monitor
from frugal_core.rollouts.store import open_store
from frugal_core.rollouts.weights import check_weights, identity_of


def connect(
    model: Model, monitor: Monitor, prices: ModelPrices | None = None, *, check: bool = True, free: bool = False
) -> Client:
    """A client with the user's store. A limit on money holds for all that share the monitor.

    `check` tests that the weights are those whose replies are stored. `free` says that prices of zero are meant.
    """
    prices = prices or Prices()
    if prices.max_cost:
        monitor.purse.limit = min(monitor.purse.limit, prices.max_cost)
    model = with_engine(model, store := open_store(), monitor.tell)
    client = Client.of(_open_backend(model, monitor), store, monitor, Tariff(prices, free))
    template = client.template.with_options(model.template_options)
    client = replace(client, identity=identity_of(model, client), template=template, model=model.pinned())
    if check and (model.url or model.identity):  # Otherwise the weights' own files have told.
        check_weights(client)
    return client


def _open_backend(model: Model, monitor: Monitor) -> Backend:
    """Only Ctrl-C interrupts the embedded engine's loading. So off the main thread a stop just ends the wait for it."""
    open_model = partial(model.open, monitor.tell, monitor.stop) if model.engine == "vllm" else model.open
    if threading.current_thread() is threading.main_thread():
        return open_model()
    opened = monitor.stop.cancels(Future[Backend]())

    def load() -> None:
        try:
            fulfil(opened, open_model())
        except Exception as error:
            fail(opened, error)

    threading.Thread(target=load, name="frugal-loading", daemon=True).start()
    return result_of(opened)
