"""Decide whether a thread was reported as resolved."""

from parity.triage.thread import Kind, Thread, Verdict


def judge(thread: Thread) -> Verdict:
    last = thread.replies[-1] if thread.replies else None
    return Verdict(True, last, last.text) if last and last.kind is Kind.MERGED_FIX else Verdict(False)
