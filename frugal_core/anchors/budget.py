"""What a run may spend."""

from typing import Annotated

from frugal_core.common.settings import Settings, setting


class Budget(Settings):
    """Hard limits for one trace. Zero is no limit."""

    rollouts: Annotated[
        int, setting("Rollout budget (0: none)", "Most rollouts for one trace. 0 is no limit.", 0, step=50)
    ] = 0
    tokens: Annotated[
        int, setting("Token budget (0: none)", "Most tokens for one trace. 0 is no limit.", 0, step=1000)
    ] = 0


UNLIMITED = Budget()
