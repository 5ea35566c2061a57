"""The real chat templates that the `trl` wheel carries."""

from copy import copy
from functools import cache
from importlib.metadata import distribution

from frugal_core.backends.templates import Template
from tests.support.models import SMOL

FOLDER = distribution("trl").locate_file("trl/chat_templates")
# Those for training are trl's own rewritings of the others.
NAMES = sorted(path.stem for path in FOLDER.glob("*.jinja") if not path.stem.endswith("_training"))


def source_of(name):
    return (FOLDER / f"{name}.jinja").read_text()


@cache
def _tokenizer():
    """As in the families' own tokenizers, a mark is one token, so that no cut falls inside it."""
    from transformers import AutoTokenizer

    marks = "<|end|> <|start|> <|eom|> <|end_message|> <|message_model|> <|stop|> <|assistant|>"
    own = AutoTokenizer.from_pretrained(SMOL)
    own.add_tokens(marks.split())
    return own


def template_with(source):
    own = copy(_tokenizer())
    own.chat_template = source
    return Template(own)


def real_template(name):
    return template_with(source_of(name))
