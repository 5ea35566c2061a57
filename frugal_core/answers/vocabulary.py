"""English words that hold a sentence together, as opposed to those that name something."""

import re

FUNCTION_WORDS = (
    "an?|the|this|that|these|those|it|its|i|we|you|he|she|they|me|us|him|them|my|our|your|his|her|their|there|here"
    "|is|are|was|were|be|been|has|have|had|do|does|did|will|would|can|could|may|might|must|should"
    "|of|in|on|at|to|for|from|by|with|without|into|over|after|before|during|between|about|out|per|than|each|every|all"
    "|and|or|but|so|if|as|because|since|when|where|which|who|what|while|then|thus|hence|therefore|not"
)
FUNCTION_WORD = re.compile(rf"\b(?:{FUNCTION_WORDS})\b", re.I)
OPERATIONS = "plus|minus|divided|multiplied|below zero|to the (?:power|\\w+th)"  # After a number, they change it.
DENIAL = re.compile(r"\b(?:not|neither|never|cannot|wrong|incorrect|false|out|eliminate\w*|except)\b|n['’]t", re.I)
