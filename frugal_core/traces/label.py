"""What a chunk can be labelled."""

from enum import IntEnum


class Label(IntEnum):
    """The sign of the importance, `base − rate`, where its interval excludes zero."""

    NEGLIGIBLE = -1
    UNCERTAIN = 0
    IMPORTANT = 1
