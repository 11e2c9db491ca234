"""English word classes, moods and small talk."""

from parity.triage.cues import Cue

CLASSES = {
    "problem": r"issues?|problems?|bugs?|errors?|warnings?|trouble|regression|exceptions?|failures?|symptoms?|glitch",
    "symptom": r"""
        crash\w* | fail\w* | hangs? | hanging | hung | freez\w+ | froze | stuck | stall\w* | deadlock\w* | segfault\w*
        sig(segv|bus|abrt|kill) | abort\w* | assert\w*(?! (now )?pass) | traceback | backtrace | stack ?trace
        \w+(error|exception) | nans? | infs? | oom\w* | out of memory | leak\w* | time ?outs?
        tim(es|ed|ing) out(?! of) | overflow\w* | panic\w* | mismatch\w* | discrepanc\w+ | diverg\w+ | drift\w*
        differ(s|ed|ences?)? | disagree\w* | artifacts? | garbage | gibberish | junk | nonsense | corrupt\w*
        slowdowns? | spikes? | flak(y|es|iness) | flicker\w* | broken? | breaks | breaking | die[sd] | dying | killed
        bl(ows?|ew|owing) up | explod\w+ | complain\w* | throws? | threw | throwing | raise[sd] | errored | erroring
        rejects | refuses | chokes | falls over
    """,
    "bad": r"""
        wrong | incorrect\w* | bad | worse | slow(er|ly)? | noise | noisy | blurry | blank | empty | black | zeros?
        missing | invalid | unsupported | unusable | useless | different | inconsistent | unstable | shifted
        (is|are|get|gets) swapped | truncated | (is|are|way|far|bit) off | off by | too (\w+) | grow(s|ing|n)?
        climb(s|ing|ed)? | drops | dropping | keeps? \w+ing | illegal | undefined | unable | impossible | terrible
        awful | poor | affected | lost | loses
    """,
    "it": r"it|this|that|these|everything|all|mine|things|this one|(the|my|our|this|that) .. (<problem>|<symptom>)",
    "be": r"""
        (is|are|was|were|has|have|had|got|seems?|looks?|appears?)( (to|be|been|have|now|all|also|\w+ly|already|indeed))*
    """,
    "solved": r"fixed|solved|resolved|sorted|cured|settled",
    "solve": r"""
        fix(es|ed)?|solve[sd]?|resolve[sd]?|cure[sd]?|sort(s|ed)|eliminate[sd]|g[eo]ts? rid of|t(ook|akes) care of
    """,
    "well": r"""
        fine | well | great | perfect(ly)? | correct(ly)? | proper(ly)? | normal(ly)? | smooth(ly)? | clean(ly)?
        ok(ay)? | good | nicely | flawless(ly)? | beautifully | successful(ly)? | happily | like a charm | a treat
        wonders | as (expected|intended|advertised|described|documented) | as (it|they) should( be)? | out of the box
    """,
    "sound": r"""
        correct | right | fine | good | ok(ay)? | normal | perfect | identical | equal | consistent | stable | flat
        sane | smooth | clean | green | accurate | reasonable | sensible | aligned | exact | sharp | crisp | solid
        steady | great | healthy | finite | deterministic | constant | fast | happy | spot on | in (line|sync|place)
    """,
    "recur": r"""
        (happen|occur|appear|reproduc|repro|trigger|recur|show|return|see|get|hit|encounter|observ|experienc|fac)\w*
        c[oa]me (back|up) | pop\w* up | got | had (it|this) | there | present | affects?
    """,
    "function": r"""
        work | run | load | start | build | compil | export | import | train | converg | match | detect | help | open
        respond | install | support | exist | us[ei] | hav | car[ei] | need | remember | know | maintain | find | finish
        pass | boot | appl | able | possible
    """,
    "earlier": r"""
        before | ever | always | above | earlier | previously | last time | originally | (i |we )?(reported|described)
        in (the|my) (\w+ )?(report|issue|post|description) | it (was|did)
    """,
    "version": r"v?\d+\.\d+\w*(\.\w+)* | v\d+",
    "build": r"""
        <version> | ref0 | main | master | trunk | head | dev(elop)? | nightl(y|ies) | pypi | conda(-forge)?
        (latest|newest|new|current|last|recent|stable|patch|this|that|\w+'s) .. (release|version|build|wheel|commit
        code)s?
    """,
    "fix": r"(hot|bug)?fix(es)? | patch | correction | repair | guard | support for",
    "me": r"i|we",
}

PHRASES = {
    Cue.ASKS: r"""
        ^(so |and |but )?(did|does|do|is|are|has|have|was|were|can|could|would|will|should|shall) (you|u|i|we|any\w+
        some(one|body))
        ^(so |and |but )?(does|is|has|was|can|could|will) (it|this|that|there)
        ^did (it|this|that) (work|help|fix|solve) | or not$ | ^any chance
        ^(?!which is|what is (more|left))(how|why|what|which|where|when) (to|do|does|did|can|could|should|is|are
        about|\w+ (do|did|are) you)
        ^any(one|body)? (\w+ )?(news|updates?|progress|luck|ideas?|solutions?|fix\w*|solv\w+|know) | wonder\w*
        ^(please |kindly |pls )*(share|provide|post|attach|paste|send|upload|show|tell)(?! (you|it to)) (the|your|a
        an|us|me|more|some|full)
        ^(so |and |but )?(does|is|has|will|would|can|could) (the|my|your|our|\w+ing)
    """,
    Cue.SUPPOSES: r"""
        if | unless | whether | ^(had|should) (it|that|this) | ^(so )?either | in case | provided | assum\w+ | suppos\w+
        presum\w+
        (?<!was )(?<!were )hop(e|es|ing|efully) | wish | maybe | perhaps | probably | possibly | guess(ing)? | in theory
        fingers crossed | until | as soon as .. (is|are|lands|ships|gets) (in|merged|released|out|fixed|available)\w*
        ^as soon as | doubt | (once|when) .. (is|are|gets|lands|merges|ships|you)
        ^(once|when) (?!(i|we|it) (\w+ed|set|did|put|got|had|was))\w+ | as long as
        (<me>) (thought|expected|suspect|was told|was sure)
        (?<!you )(?<!i )((says?|said)(?!$)|wrote that|writes|mention\w+ that|told|read (that|somewhere)|claims?
        claimed|according to|reportedly|allegedly|marked as|heard|promise[sd]|(suggests|states|insists) that)
        not sure
    """,
    Cue.HEDGES: r"""
        (?<!as it )(?<!as they )(?<!where it )(?<!where they )should | would | might | may | could(?! not) | ought
        will(?! (do|take it)) | going to | gonna | likely | must
        (?<!no )(needs?|wants?|plan\w*|try\w*|tried|has|have|yet|waiting|like|love|how|attempt\w*|meant|aims?) to
        normally (fix|solv)\w+ | usually | (can|to) be (<solved>) | please (fix|solve) | sounds? like
        looks like (it|that|this) (solves|fixes)
        i (think|believe) | waiting for
    """,
    Cue.OFFERS: r"""
        (if|in case|should|unless|whether) (you|any\w+|some\w+|it|this|that|the (<problem>)|there|not|needed|necessary)
        (feel free|welcome|happy) to (re-?)?open | let (me|us) know | (ping|tell) (me|us) | shout
    """,
    Cue.TO_READERS: r"""
        (if|in case) (any|some)(one|body)( else)? | in case it helps | (not sure|no idea) (why|what|how|which)
    """,
    Cue.DENIES: r"""
        not | no | never | none | nothing | neither | nor | nobody | hardly | barely | unable | far from
        fail(s|ed)? to
    """,
    Cue.FALLS_SHORT: r"""
        (?<!i )(?<!we )(?<!you )(is|are|does|do|will|would|has|have) not(?! (needed|necessary|required|related
        documented|mention\w*|matter|your|a bug))
        (can|could) not | unable | ^not (on|for|with|in) (?!your|the lib) | nothing (is|gets|comes)
        no (output|detections?|results?|boxes) | never \w+s
    """,
    Cue.CONTRASTS: r"""
        ^(but|however|although|though|except|yet|whereas|while|apart from|other than|only|meanwhile) | though$ | tho$
    """,
    Cue.RECOUNTS: r"""
        was | were | had | did | used to | because | caus\w+ | due to | c[oa]me from | turn(s|ed) out | culprit | reason
        previously | originally | at first | instead of | down from | hence | explains | forgot\w* | the old | lesson
        (was|were|had been) \w+ing | so it \w+ed | which (made|gave|broke|led) | led to
        ^(and |so )?(<me>) (?!(tri|test|check|notic|observ|encounter|experienc|fac|reproduc|receiv|upgrad|updat
        start)\w*ed|need)(\w+ed|fed|left|set|put|took|gave|wrote)
        in (my|our) (own )?(\w+ )?(script|code|config\w*|loader|pipeline|preprocessing|env\w*|setup)
        the (fix|trick|key|cause|solution) is | (needs?|has|have) to be (?!fixed|addressed)
        you (just |only )?(need|have|must) to | make sure | the trick
        ^(my|our) (\w+ ){1,3}(used|pointed|loaded|contained|passed|called|applied|ran)
    """,
    Cue.IDIOM: r"""
        no (problem|worries|prob|rush|hurry|need|big deal)$ | not a big deal
        sorry for the (noise|trouble|confusion|bother) | never ?mind | do not mind | no complaints
        (no idea|not sure|(do|did) not know) (why|what|how|which)
        not (the )?(pretty|prettiest|ideal|elegant|perfect|beautiful|obvious|nicest|cleanest) | can not (thank|believe)
        my bad | happens to (everyone|all of us|the best)\w*
        (close|closing|open|opening|file|filing|report|reporting|raising) (this|the|a|an|a new|a separate) (issue|bug)
        (could|would) not have | (thanks|thank you|cheers) again | still (curious|learning|new to)
        never (saw|happened) this | not have to | no longer needs?(ed)? (the|a|my) workaround
        (any|some)(one|body) ... (this|same|similar)( \w+)?$
        (for )?(those|people|others|whoever|anyone)( else)? ... (this|same|similar)( \w+)?$ | regression tests?
        (same|identical) (results?|outputs?|numbers) as(?! <earlier>) | (error|warning) messages? clear\w*
        (about|going) to (open|file|report) .. (issue|bug|thing) | not worry | no need (to|for)(?! (keep|leave))
        (not|nothing) (in|with|to do with) (your|you)\w* | ^oh no
        ^not (yours|you|the (library|lib|model|exporter|tool)\S*)$ | (my|our) (own )?bug
        (no (need|reason) to|not think .. needs to) (keep|leave|stay) .. open | not need (it|this) open
        never would have | would never have
        (i|we) did not (change|touch|do) anything | (can not|could not) tell .. apart | do not (forget|hesitate)
        (leav|past|post|keep)\w+ the (old )?(error|message|log|trace\w*) (here )?for
        back to zero | still(?= (fast|good|fine|stable|solid|acceptable|within|plenty|going strong))
    """,
    Cue.CHATS: r"""
        ^(\S+ ){0,2}(great|nice\w*|awesome|cool|perfect|excellent|brilliant|wonderful|amazing|neat|sweet|good|ok(ay)?
        alright|noted|sure)( \S+){0,2}$
        ^(hi|hello|hey|dear|best|lol|haha\w*|wow|oh|ah|classic|np|yw|fair|agreed|true|indeed|right|will do
        got it)( \S+)?$
        regards | no worries | been there | glad | happy to | welcome | congrat\w+ | well done | enjoy | have fun
        pleasure | anytime | (good|great|nice) (to (hear|know|see)|luck|work|job) | happy \w+ing | help(ed|ful|s)
        useful | curio\w+ | off[- ]topic | search engines?
        for (the record|reference|posterity|future \w+) | bookmark\w* | prs?
        contribut\w+ | sharing | docs? | document\w+ | faq | readme | tutorial | wiki | blog | changelog | release notes
        worth \w+ing | (would|might) be (nice|good|great|worth)
        (will|going to) (upgrade|update|pull|install|add|write|send|open|do|bump) | ^(cc )?(user0 ?)+$
        ^[^\w\u00c0-\u1fff\u3040-\ud7ff]*$ | for (anyone|anybody|those|others|people|whoever|future) | ^(tip|note|fyi)$
        (i|we) will (keep|stick|use|compare|stay|leave it) | ^(ha|heh|hah|good one|interesting)$
    """,
    Cue.ADVISES: r"""
        (try|retry|re-?test|test|check|verify|confirm|upgrad|updat|see if)\w* .. (<build>|it|this|that|again|branch
        pr|patch|with|\w+ing)
        try | what if | how about | does \S+ help | mind \w+ing | give .. a (try|go|shot|spin)
    """,
    Cue.PROBES: r"""
        narrow\w* .. down | rule .. out | isolate | (as a|to) (sanity|double)[- ]check
        to (see|check|find out) (whether
        where|which)
    """,
    Cue.ASKS_DETAIL: r"how | what | which | where | when | why | who | share | post",
    Cue.YES: r"""
        ^(user0 |oh |ah |hi )*(yes+|yep|yup|yeah|ya|correct|indeed|sure did|absolutely|confirmed|it (did|does|is
        has)$|i did$)(?! (i|we) (tried|did try|saw|have tried))
        ^(i|we|it) (was|were)$
    """,
    Cue.NO: r"""
        ^(user0 |oh |ah |hi )*(no$|nope|nah|(i|we) (do|have|am|are) not$|it has not$|not anymore$|no longer$
        it is not$|it does not$)
    """,
    Cue.ASKS_IF_GONE: r"""
        <solve> | solving | sort\w* | gone | go away | (get|got) (it|this) (to )?work\w* | figure\w* (it|this) out
        (can|shall|ok to|good to) .. closed? | do the (trick|job) | answer\w* your
        (work|help|working|ok|good|fine)( (now|for you|out|then))+
        (did|does) (it|that|this|the \w+|\w+ing( \S+){0,4}) (work|help)$ | any luck | all good
        everything (ok|okay|fine|good|working)
        did (that|this|\w+ing) (?!(\S+ ){0,4}(<symptom>|happen|print|change|also))\w+
        (how|any) .. (go|better|success)
        was (that|this) (it|the (cause|<problem>))
        (able|manage\w*) to (?!try|test|check|look|run|repro|share|see|find)\w+
    """,
    Cue.ASKS_IF_THERE: r"still .. (<problem>|<symptom>|<recur>|relevant|hav\w+|need\w*) | persists?",
    Cue.ASKS_HOW: r"""
        how (did|you|exactly|was|it) | (what|which) .. (<solve>) | (share|post|explain|tell) .. (how|the (fix|solution))
    """,
    Cue.ASKS_FOR_HELP: r"""
        how (to|do i|can i|should i|do we|can we) | what (should|can|do|am) i
        why (is|does|do|am|are|did) (it|i|mine|my|we) | help | ideas? | suggestions? | advice | am i | are you sure
        really
    """,
}
