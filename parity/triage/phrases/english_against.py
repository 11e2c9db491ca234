"""English phrases that speak against a resolution."""

from parity.triage.cues import Cue

PHRASES = {
    Cue.UNSHIPPED: r"""
        (needs?|awaiting|waiting|pending|under|in|for) ... (review|approval|ci|eyes|sign-?off) | draft | wip | unmerged
        in (testing|qa|the (merge )?queue) | (being|getting|gets) (merged|released|published) | rewrite
        (another|separate|later|next|second) (pr|pull request|patch) | (comes?|is|are) (next|later)$
        (my|a|private|internal|feature) (fork|branch) | locally | internal\w*
        (not|be|once|when|until|after|before) .. (merged|lands?|merges) | (will|to) (merge|land)
        (opened|submitted|sent|proposed|have an?|put up) .. (pr|pull request|ref0) | (up|open|proposed) (in|at) ref0
        working on | (similar|related|different|another|separate|unrelated) .. (<problem>|<symptom>|<fix>|one)
        (may|might|could) (also )?(fix|help|be) | fixed in .. (next|upcoming|future) | attempt\w* | tentative
        speculative | potential | possible fix | candidate | upstream | introduced | bisect\w*
        regression (landed|came|shipped) | outdated | inactiv\w+ | no (response|activity|reply) | lack of
        (lots|many|a lot|several|much) .. (fixed|fixes|changed) | not (yet )?(on|in) (the )?(main|master|trunk)
        (?<!-)(?!main|master|dev |develop|release|the |default|stable)\S+ branch
        (pr|pull request|patch|fix) is (up|open|ready)
    """,
    Cue.NEEDS: r"(?<!you )(?<!no )(needs?|have to|has to|requires?) | can follow | follow-?up | to (help|find|debug)",
    Cue.PERSISTS: r"""
        still | persist(s|ed|ing)? | remain(s|ing)(?! (\w+ly )?<sound>) | continues? to | unchanged | un(re)?solved
        unfixed | regress(ed|es)
        (same|identical|similar|exact) .. (<problem>|<symptom>|thing|(?<=same )here|behaviou?r|story|message|situation
        question
        boat)
        ^same(?! as (your|the (paper|readme|table|reference)|pytorch|torch|in (pytorch|torch)))(?! .. (work\w*|<solve>))
        all the same | (got|get|have|see) the same$ | ^and no$ | (?<!for )(?<!helped )(?<!saved )me too | \+1
        (like|as|than) (<earlier>)
        the way (it|they) (did|was|were) | no (luck|change|difference|effect|improvement|joy|dice|success|good|avail)
        nothing .. chang\w+
        ((it|<problem>|<symptom>) (is|are|has)|it|came|comes|come|coming|brought \w+( right)?) back(?! (to|up|down|in
        at|with the (right|correct)))
        reappear\w* | recurr\w+ | resurfac\w+ | (has|have|it|<problem>) returned | square one
        (<problem>|<symptom>|<bad>|<recur>) ... again | again ... (<problem>|<symptom>) | too (soon|early)
        premature\w* | jinx\w* | take (that|it) back | scratch that | retract\w* | fluke | false hope
        revert(ed|ing|s)? (ref0|the (fix|patch|pr|commit|change)|it|this|that) | (was|been|got|to|being|is) revert(ed)?
        (rolled|roll|backed|back) (it )?(back|out) | yanked | re-?open(ed|ing) | (can|could|should) .. re-?open
        (keep|leav|stay|remain|left|kept)\w* .. open | not .. (close|closed|stale) | bump$ | ^ping | unstale
        keep .. alive$ | remove .. label | any (news|updates?|progress|eta) | partial\w* | partly
        half(way)? (of|the|<solved>) | (first|other|second) (half|part) | mostly | almost
        (much|bit|little|slightly|somewhat) better | less (often|frequent\w*) | for (some|most) | most of
        only (<solve>|work\w*|help\w*|covers?|address\w+|hid\w+|mask\w*|for|on|with|when|if|in|one)
        (work\w*|<solved>) only | one of (the|two|my|them) | the rest | the other (one|two|half|<problem>) | sometimes
        occasional\w* | intermittent\w* | (new|another|different|second|next) (<problem>|<symptom>|question)
        (one more|follow-?up) question
        (original|main|real|actual|underlying) (<problem>|<symptom>) (is|stands)(?!( now)? (gone|<solved>))
        not .. (solution|fix|option|acceptable|viable|feasible|practical|usable|enough|help\w*|answer\w*) | unacceptable
        (just|only|merely) a (workaround|hack|band-?aid|stopgap) | band-?aid
        (proper|real|permanent|actual) (fix|solution) | defeats | (hides|hiding|masks|masking|papers over) the
        can not (use|ship|afford|upgrade|downgrade|do that|accept)
        (needs?|should|has|have|must|ought) (to )?be (fixed|addressed) | g[ai]ve up | giving up | given up | abandon\w*
        moved on
        (switch|mov|migrat|went)\w* .. (another|different|other) (library|framework|tool|project|repo|model|runtime
        job|team)
        (no longer|not|stopped) .. (us(e|ing)|work(ing)? (on|there|at)|have (access|the|time|that)|care|maintain)
        (left|changed) (the|that|my) (company|project|team|job)
        (dropped|cancell?ed|shelved) the (project|idea|feature) | duplicate of | in favou?r of | unfortunately | sadly
        alas | no matter | regardless | ^neither | 👎 | 😞 | 😕
        (pulled|dropped|removed|left out) (from|of) (the )?(release|<build>) | (that|this|which) leaves
        the old (numbers|behaviou?r|results?|values|output|error) | as (described|reported) (above|here|in)
        (went with|switched to|moved to|migrated to|ported .. to|rewrote .. in|ended up (using|with)) (tflite
        tensorflow|openvino|tensorrt|ncnn|jax|mnn|tvm|coreml|libtorch|something else|a competitor)
        (not|no longer) (relevant|needed|interested) | lost interest | out of (time|patience|ideas)
        (reason|why) (i|we) (opened|filed|need) | whole point | deal-?breaker | block(s|ing|ed) (me|us|our|my) | blocker
        please fix
        not (really|quite|entirely|completely|fully) | where it was
        (?<!i )(?<!we )(has|have|did|does) not (moved?|budged?|improved?|changed?)
        (zero|little) (effect|difference|change) | in its place
        now (i|it|we) (get|gets|see|shows?|prints?|says?|have|got)( this| the following)?$
        (like|love|want|need|prefer) (to see |to have )?(it|this|that) (properly )?(fixed|addressed|resolved)
        (helped|helps|improved|improves) (a (bit|little)|somewhat|slightly) | \d in \d+
        (one|two|three|some|\d+) (out )?of (the )?(two|three|four|five|them|\d+)
        never (did )?(figure|found|solved|got|managed)\w* | the (issue|bug|report|point) is (about|that)
        (other|others) (do|does|are|is|did) not | ^(it|that|this) (did|does|has|is) not$
        (<solve>|help(s|ed)?|change[sd]?|did|does) (nothing|none|neither|little|squat)
        stopped (looking|trying|working|investigating) | (from|with|to) (another|a different) (repo|library|framework)
        at least | ^correction | (takes?|took) (\w+ )?longer to | says? otherwise | hard requirement
        (<me>) (really )?need (it |this )?(to|under|below|at|the|a fix|\w+ for) | keep looking
        (was|is) the first thing | already (tried|did|do|have|had|set|using)
        (tried|tested|checked) .. (already|before) | (made|makes) .. worse | even worse | other than that | apart from
        (is|are) next$ | no closer | (thanks|thank you|thx) (though|anyway\w*|for trying)
        the first (<problem>|<symptom>|one) | untouched | to go$ | (is|are) left | what is left
        ^(\S+ ){0,2}(closer|progress)$ | step (forward|in the right)
        (changed|switched|moved) to (a|an|another) .. (api|service|library|framework|product|vendor) | works? there$
        wrong (issue|thread|pr|ticket) | misspoke | i was wrong | come ?back$ | lasted | something else
        (too|way) (slow|expensive|costly|big|large|much|long) for | no[- ]go | non-?starter | show-?stopper
        (not|never) .. (root cause|underlying) | (leav|keep)\w* .. (tracking|track) | (to|for) track(ing)?
        (bug|issue|problem) (itself )?(is|stays) (there|real|valid|open)(?! no)
        (ignore|disregard|forget) (my|the) (last|previous|earlier|above)
        (work\w*|fine|ok) (once|twice|for (a|an|two|three|\d+) \w+ (and then|then|before|until)) | locked up | locks up
        no more \w+ than | different (matter|story) | ^so no$ | not call (it|this|that)
        (project|contract|thesis|internship|course|job) (has |is |was |got )?(ended|over|finished|cancell?ed|dropped
        shelved|dead)
        throw\w* in the towel | threw in the towel | lives on | (run|runs|ran|running) into | once more
        und(id|one|oes) | anything but | (rather|prefer) .. (stay\w*|keep|kept) | not (just|only) me | not alone
        (not|no) (get to choose|choice) | (have|has) to (use|stay|support) | in the sense that | technically
        if you can call | (sort|kind) of$ | kinda | looking forward to (the )?(merge|fix|a fix)
    """,
    Cue.TROUBLE: r"""
        <problem> | <symptom> | <bad> | happen\w* | occur\w* | reproduc\w+
        (see|seeing|getting|hit|hitting|have) (this|it) | lag\w* | \[log\] | takes? .. (hours|forever|ages)
        \d+x the (latency|time|memory|cost)
    """,
    Cue.UNTRIED: r"""
        (will|(<me>) can|off to|going to|gonna|let me|need to|have to|about to|plan to|want to
        yet to) (?!see myself)(\S+ ){0,3}?(try
        test|check|verify|see|change|switch|redo|fix|apply|look|retry|rerun|retrain|run|report|give it|let you know
        get back|confirm|update you|investigate|monitor|watch)
        not .. (tried|tested|checked|verified|had (a chance|time)) | (trying|testing|checking) (it|this|that|now)
        tomorrow | next week | tonight
        ^(i am |we are )?(?!work|pass|match|noth|everyth|clos|gett|runn|train)\w+ing .. now$ | keep you posted
        stay tuned | too early to | sounds (good|great|like) | promising | report back | keep an eye
        (started|queued|launched|kicked off|submitted|scheduled) .. (run|job|training|build|test)
        ^(re)?(training|running|building|downloading|rerunning)( it)?( (right )?now| again)$ | in progress
        (will|let us|we will) see | (results?|update) (soon|later|to follow) | (give|giving) .. a (try|go|shot|spin)
        (when|once) (i|we) (get|have|am|are) | on monday | (this|the) weekend | later today | in advance | as we speak
        after lunch | (looking|look) into | investigating
    """,
    Cue.INTENDS: r"""
        (<me>) will | (i am|we are) (?!get|see|us|look|clos|keep|stick|serv|ship)[\w-]+ing
        ^(?!\w*thing)\w+ing (it|that|this) (after|in a|later|soon)
    """,
    Cue.ELSEWHERE: r"""
        on my (machine|laptop|computer|pc|box|mac|workstation|desktop)
        (work\w*|fine|correct\w*|ok) .. (before|previously|yesterday|earlier|last \w+|locally|for (you|him|her|them
        others))$
        used to work
        (work\w*|fine|correct\w*|ok|pass\w*|runs?) (in|on|with|under) (the |plain |pure )?(cpu|eager|pytorch|torch
        fp32|float32|original|old\w*|previous|other|another|colab)
        (you|he|she) (have |has )?(<solve>) it | (on|for) (yours|his|hers|theirs|user0)
        (your|his|her|their) (<problem>|case|side|end|machine) | (for|to) (you|him|her|them)$
        (colleague|coworker|teammate|friend)\S* | (other|another|different|separate|unrelated) (<problem>|thread|ticket)
        (that|the (torch|pytorch|original|other)|the \w+) one (work|is|run)\w*
        (pytorch|torch|eager|original|fp32|cpu|pt|pth) (model|version|mode|weights|checkpoint|run)s? (itself )?(work
        is|run|give)\w*
        (switch|fall|mov|go)\w* (back )?to (the )?cpu | (has|have) always | was never the
        (with|in|on) (fp32|float32|(the )?cpu|batch( size)? (of )?1|a single gpu|eager( mode)?) .. (work\w*|fine
        correct|ok)
        (good|glad|nice) to (know|hear) .. (is|are|works)
    """,
    Cue.MATERIALS: r"""
        script | repro(ducer|duction)? | repo | notebook | colab | example | archive
        (<me>) (can|could) not (?!repro|see|tell|say|promise|think)\w+
    """,
    Cue.HOUSEKEEPING: r"""
        (the|your|my|that|new|download) link | links | code block | url | 404 | title | formatting | markdown
        (?<!from the )(?<!in the )description
        typo in the | template | attach\w+ | (re-?)?upload\w* | screenshots? | gist | zip | drive | access
        shar(ed|ing) settings? | repro (script|code|steps|repo) | reproducer | snippet
        (my|the) (post|comment|question|report) (above|now) | typo in (my|the) (post|comment|issue|report|question)
        pasted | wrong (log|file|repo|thread|issue|button|tag|component) | (merge )?conflicts? | cla
        (seed|shape|size|length|resolution)s? .. fixed | (can not|unable to) (open|download|see|view) (the|your)
        (was|is) private | (made it|is now) public | (dim\w*|axis|axes|batch) .. fixed | here (it is|you go|is the)
        (smaller|minimal) (repro|example) | see below
        (the|your) (script|snippet|repro|example|notebook|colab|code block|file) .. (has a|does not (run|open)
        is (missing|incomplete|empty|unreadable))
        format (the|your) | (re)?formatted | (edit|update|fill in) (the|your) (issue|post|report)
        (simplif|reduc|minimi[sz]|updat|trimm|shorten)\w+ (the|my) (repro\w*|example|test case) | gdb | valgrind
        profiler | debugger | (trace|logs?|output) (below|attached|follows) | ^(please |you can )?try (it )?(again|now)$
        permission denied on your | asks? (me )?for (permission|a login|a password)
        (open|visible|public) to (everyone|all|anyone) | (private|incognito) (window|tab)
        fixed (resolution|size|shape|seed|length|batch)s?$
        (traceback|log|trace|output|paste) (is|was|got) (cut off|truncated|incomplete|unreadable)
        (first|original|top) (post|comment) now
    """,
}
