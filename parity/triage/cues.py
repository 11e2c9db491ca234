"""What a phrase can signal."""

from enum import Enum, auto


class Cue(Enum):
    # The mood of a clause.
    ASKS = auto()  # "did you ..."
    SUPPOSES = auto()  # "if", "I hope": holds to the end of the sentence
    HEDGES = auto()  # "should", "will": holds for the clause
    OFFERS = auto()  # "if you still see it": a condition that reports no trouble
    TO_READERS = auto()  # "if anyone else lands here": not a condition at all
    DENIES = auto()
    FALLS_SHORT = auto()  # denies something in the present: "the GPU does not"
    CONTRASTS = auto()
    RECOUNTS = auto()  # tells of the past or of the cause

    # For a resolution. The first three are enough alone; the others need each other.
    SOLVED = auto()  # "that fixed it"
    CEASED = auto()  # "no longer crashes"
    ANSWERED = auto()  # "that clears it up", "false alarm"
    UNDERSTANDS = auto()  # "I get it now": enough only if the issue is a question
    WHOLE = auto()  # "that fixed it" is about the whole problem; "training works" may be about a part
    SUCCEEDS = auto()  # "the outputs match"
    ABSENT = auto()  # "without errors"
    CHANGED = auto()  # "now", "after upgrading"
    NOW = auto()  # "now", "finally": a change of state, where "upgraded" is only a step taken
    MEASURES = auto()  # "3 ms"
    OWNS = auto()  # "I forgot"
    AGREES = auto()  # "you were right"
    CHEERS = auto()  # "bingo": agreement that takes a result to earn
    CONTENT = auto()  # "good enough for me"
    CLOSES = auto()
    THANKS = auto()
    APOLOGISES = auto()

    # A maintainer's fix.
    FIX = auto()
    SHIPPED = auto()
    FIXED_IN = auto()
    UNSHIPPED = auto()
    DELIVERY = auto()  # how or when to get it
    NEEDS = auto()  # work that is left

    # Against a resolution.
    PERSISTS = auto()  # it is still there, back, half fixed, given up on, or to be kept open
    TROUBLE = auto()  # names a symptom
    UNTRIED = auto()
    INTENDS = auto()  # "I will", "changing it"
    ELSEWHERE = auto()  # what works is the baseline, or someone else's machine
    HOUSEKEEPING = auto()  # what was mended is a link or the report itself
    MATERIALS = auto()  # what the author supplied to show the problem

    # Neither.
    IDIOM = auto()  # sounds negative and is not; removed before anything else is looked for
    CHATS = auto()
    ADVISES = auto()  # asks for a trial, not for information
    PROBES = auto()  # asks for a trial that only locates the fault
    YES = auto()
    NO = auto()
    ASKS_IF_GONE = auto()
    ASKS_IF_THERE = auto()
    ASKS_DETAIL = auto()
    ASKS_HOW = auto()  # "how did you fix it?" takes the fix for granted
    ASKS_FOR_HELP = auto()
