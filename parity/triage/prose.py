"""The sentences that a person wrote: a comment without its quotes, code, logs, struck-out text and email footer.

Anyone can write the input, so every pattern here is anchored or has bounded repeats.
"""

import re
from collections.abc import Iterator

CODE = "[code]"
QUOTE = "[quote]"
LOG = "[log]"

_TAGS = ("details", "pre", "code", "blockquote", "del", "strike", "s", "samp")
_CLOSERS = {"<!--": "-->", "~~": "~~"} | {f"<{tag}": f"</{tag}>" for tag in _TAGS}
_OPENER = re.compile(rf"<!--|~~|<(?:{'|'.join(_TAGS)})(?=[ >])", re.I | re.A)
_CLOSER = {opener: re.compile(re.escape(closer), re.I) for opener, closer in _CLOSERS.items()}
_FENCE = re.compile(r"\s{0,8}(?:[-*] |\d\. )?(`{3,}+(?!.*`)|~{3,}+)")
_FOOTER = re.compile(
    r"""(?:on\s|le\s|am\s|el\s|em\s|at\s|在).{5,200}(?:wrote|écrit|schrieb.{0,80}|escribió|escreveu|写道)\s?[:：]$
    | .{0,200}(?:\*\*\*@\*\*\*|notifications@github\.com|于\s?\d{4}年.{0,80}写道)
    | [-_—\s]{2,40}(?:original|forwarded|replied\smessage|原始邮件|回复的原邮件)
    | (?:from|发件人)\s?[:：].{0,120}@ | --$ | —$ | _{10}
    | (?:sent\sfrom|enviado\sd|envoyé\sde|von\smeinem|get\soutlook)
    | (?:发自我的|来自我的|you\sare\sreceiving\sthis|reply\sto\sthis\semail|message\sid:)
    | (?:confidentiality\snotice|disclaimer:\sthis)
    | this\s(?:e-?mail|message)\s(?:and\sany|is\sconfidential|may\scontain)
    """,
    re.I | re.X,
)
_AUTO_REPLY = re.compile(r"out of (?:the )?office|auto(?:matic|mated)?[- ]?reply:|自动回复|邮件我?已经?收到", re.I)
_LOG_LINE = re.compile(
    r"""\[(?:[A-Z]{1,8}|[Ii]nfo|[Ww]arn\w{0,3}|[Ee]rror|[Dd]ebug|[\d\s:./,T-]{4,30})[\]:](?<!EDIT\])(?<!UPDATE\])
    | \d{2,4}[-/:]\d\d[-/:]\d\d[\sT:.,]{1,2}\d | [IWEF]\d{4}\s | (?:INFO|DEBUG|WARN|WARNING|ERROR|FATAL|PASSED|FAILED)\b
    | Traceback\s\( | File\s" | [\w.]{1,60}(?:Error|Exception|Warning): | \$\s | \w{1,20}@[\w-]{1,30}:
    | (?:Successfully\sinstalled|Requirement\salready|Collecting|Resolved\s\d{1,4}\spackages|Solving\senvironment)
    | [\w./-]{1,80}:\d{1,6}: | \|
    """,
    re.X,
)
_NOT_SAID = re.compile(r">|[-*] \[[ xX]\]|_?Originally posted by")
_INLINE = (
    (re.compile(r"(`{1,3})[^`\n]{1,400}+\1"), CODE),
    (re.compile(r"!\[[^\]\[\n]{0,200}+\]\([^)\s(]{0,400}+\)|<img\s[^<>]{0,600}+>"), LOG),
    (re.compile(r"\[([^\]\[\n]{1,200}+)\]\([^)\s(]{1,400}+\)"), r"\1"),
    (re.compile(r"</?[a-zA-Z][^<>\n]{0,200}+>|\*{1,3}|(?<!\S)~[^~\s\d][^~\n]{0,200}+~"), ""),
    (re.compile(r"\"[^\"\n]{1,400}+\"|“[^“”\n]{1,400}+”|「[^「」\n]{1,400}+」|«[^«»\n]{1,400}+»"), QUOTE),
    (re.compile(r"(?<!\w)['‘][^'‘’\n]{1,200}+['’](?!\w)"), QUOTE),
)
_SENTENCE_END = re.compile(
    r"(?<=[.!?…])(?<!e\.g\.)(?<!i\.e\.)(?<! vs\.) (?![?!])"
    r"|(?<=[。！？])(?![。！？])|(?<=[\U0001f300-\U0001faff]) (?=[A-Z])"
)


def sentences(markdown: str) -> list[str]:
    """Pasted output and pictures leave `LOG` behind: after a fix, they may well show the problem again."""
    if _AUTO_REPLY.search(markdown[:200]):
        return []
    text = _own_text(markdown)
    for pattern, replacement in _INLINE:
        text = pattern.sub(replacement, text)
    return _split(text)


def as_written(sentence: str, markdown: str) -> str:
    """One of `sentences(markdown)` with its code, quotes and emphasis put back, where it can be found again."""
    pieces = [word for word in sentence.replace(CODE, " ").replace(QUOTE, " ").split() if word != LOG]
    written = _split(_own_text(markdown))
    if sentence in written or not pieces:
        return sentence
    return next((each for each in written if all(piece in each for piece in pieces)), sentence)


def _split(text: str) -> list[str]:
    found = (part for line in text.split("\n") for part in _SENTENCE_END.split(" ".join(line.split())))
    return [sentence for sentence in found if sentence]


def _own_text(markdown: str) -> str:
    lines = markdown.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return _without_spans("\n".join(_own_lines(lines)))


def _own_lines(lines: list[str]) -> Iterator[str]:
    fence = ""
    for line in lines:
        bare = line.strip()
        if fence:
            fence = "" if bare.endswith(fence) else fence
        elif opening := _FENCE.match(line):
            fence = opening[1]
            yield LOG
        elif bare.count("```") % 2:
            fence = "```"
            yield f"{bare.partition(fence)[0]}\n{LOG}"
        elif _NOT_SAID.match(bare):
            continue
        elif _FOOTER.match(bare):
            return
        elif bare and (line.startswith(("    ", "\t")) or _LOG_LINE.match(bare)):
            yield LOG
        else:
            yield bare


def _without_spans(text: str) -> str:
    """Drops what lies between paired markers, across lines. An unclosed one hides the rest."""
    kept, position = [], 0
    while opener := _OPENER.search(text, position):
        kept.append(text[position : opener.start()])
        closer = _CLOSER[opener[0].lower()].search(text, opener.end())
        position = closer.end() if closer else len(text)
    return " ".join([*kept, text[position:]])
