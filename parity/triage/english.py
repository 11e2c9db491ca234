"""English phrases, in the notation of `cues`. Contractions are already spelled out, and references read `ref0`."""

from parity.triage.cues import Cue

CLASSES = {
    "problem": r"issues?|problems?|bugs?|errors?|warnings?|trouble|regression|exceptions?|failures?|symptoms?|glitch",
    "symptom": r"""
        crash\w* | fail\w* | hangs? | hanging | hung | freez\w+ | froze | stuck | stall\w* | deadlock\w* | segfault\w*
        sig(segv|bus|abrt|kill) | abort\w* | assert\w* | traceback | backtrace | stack ?trace | \w+(error|exception)
        nans? | infs? | oom\w* | out of memory | leak\w* | time ?outs? | tim(es|ed|ing) out(?! of) | overflow\w* | panic\w*
        mismatch\w* | discrepanc\w+ | diverg\w+ | drift\w* | differ(s|ed|ences?)? | disagree\w* | artifacts?
        garbage | gibberish | junk | nonsense | corrupt\w* | slowdowns? | spikes? | flak(y|es|iness) | flicker\w*
        broken? | breaks | breaking | die[sd] | dying | killed | bl(ows?|ew|owing) up | explod\w+ | complain\w*
        throws? | threw | throwing | raise[sd] | errored | erroring | rejects | refuses | chokes | falls over
    """,
    "bad": r"""
        wrong | incorrect\w* | bad | worse | slow(er|ly)? | noise | noisy | blurry | blank | empty | black | zeros?
        missing | invalid | unsupported | unusable | useless | different | inconsistent | unstable | shifted | swapped
        truncated | (is|are|way|far|bit) off | off by | too (\w+) | grow(s|ing|n)? | climb(s|ing|ed)? | drops | dropping
        keeps? \w+ing | illegal | undefined | unable | impossible | terrible | awful | poor | affected | lost | loses
    """,
    "it": r"it|this|that|these|everything|all|mine|things|this one|(the|my|our|this|that) .. (<problem>|<symptom>)",
    "be": r"(is|are|was|were|has|have|had|got|seems?|looks?|appears?)( (to|be|been|have|now|all|also|\w+ly|already|indeed))*",
    "solved": r"fixed|solved|resolved|sorted|cured|settled",
    "solve": r"fix(es|ed)?|solve[sd]?|resolve[sd]?|cure[sd]?|sort(s|ed)|eliminate[sd]|g[eo]ts? rid of|t(ook|akes) care of",
    "well": r"""
        fine | well | great | perfect(ly)? | correct(ly)? | proper(ly)? | normal(ly)? | smooth(ly)? | clean(ly)? | ok(ay)?
        good | nicely | flawless(ly)? | beautifully | successful(ly)? | happily | like a charm | a treat | wonders
        as (expected|intended|advertised|described|documented) | as (it|they) should( be)? | out of the box
    """,
    "sound": r"""
        correct | right | fine | good | ok(ay)? | normal | perfect | identical | equal | consistent | stable | flat | sane
        smooth | clean | green | accurate | reasonable | sensible | aligned | exact | sharp | crisp | solid | steady | great
        healthy | finite | deterministic | constant | fast | happy | spot on | in (line|sync|place)
    """,
    "recur": r"""
        (happen|occur|appear|reproduc|repro|trigger|recur|show|return|see|get|hit|encounter|observ|experienc|fac)\w*
        c[oa]me (back|up) | pop\w* up | got | had (it|this) | there | present | affects?
    """,
    "function": r"""
        work | run | load | start | build | compil | export | import | train | converg | match | detect | help | open | respond
        install | support | exist | us[ei] | hav | car[ei] | need | remember | know | maintain | find | finish | pass | boot | appl | able | possible
    """,
    "version": r"v?\d+\.\d+\w*(\.\w+)* | v\d+",
    "build": r"""
        <version> | ref0 | main | master | trunk | head | dev(elop)? | nightl(y|ies) | pypi | conda(-forge)?
        (latest|newest|new|current|last|recent|stable|patch|this|that|\w+'s) .. (release|version|build|wheel|commit|code)s?
    """,
    "fix": r"(hot|bug)?fix(es)? | patch | correction | repair | guard | support for",
    "me": r"i|we",
}

PHRASES = {
    Cue.ASKS: r"""
        ^(so |and |but )?(did|does|do|is|are|has|have|was|were|can|could|would|will|should|shall) (you|u|i|we|any\w+|some(one|body))
        ^(so |and |but )?(does|is|has|was|can|could|will) (it|this|that|there) | ^did (it|this|that) (work|help|fix|solve)
        ^(?!which is|what is (more|left))(how|why|what|which|where|when) (to|do|does|did|can|could|should|is|are|about|\w+ (do|did|are) you)
        ^any(one|body)? (\w+ )?(news|updates?|progress|luck|ideas?|solutions?|fix\w*|solv\w+|know) | wonder\w*
        ^(please |kindly |pls )*(share|provide|post|attach|paste|send|upload|show|tell)(?! (you|it to)) (the|your|a|an|us|me|more|some|full)
    """,
    Cue.SUPPOSES: r"""
        if | unless | whether | in case | provided | assum\w+ | suppos\w+ | presum\w+ | hop(e|es|ing|efully) | wish
        maybe | perhaps | probably | possibly | guess\w* | in theory | fingers crossed | until | as soon as | doubt
        (once|when) .. (is|are|gets|lands|merges|ships|you) | ^once (?!(i|we|it) (\w+ed|set|did|put|got|had|was))\w+ | as long as | (<me>) (thought|expected|suspect|was told)
        (?<!you )((says?|said)(?!$)|wrote that|writes|mention\w+ that|told|read (that|somewhere)|claims?|claimed|according to|reportedly|allegedly|marked( as)?|heard) | not sure
    """,
    Cue.HEDGES: r"""
        (?<!as it )(?<!as they )should | would | might | may | could(?! not) | ought | will(?! (do|take it)) | going to | gonna | likely | must
        (?<!no )(needs?|wants?|plan\w*|try\w*|tried|has|have|yet|waiting|like|love|how|attempt\w*|meant|aims?) to | normally (fix|solv)\w+
        usually | (can|to) be (<solved>) | please (fix|solve) | sounds? like | i (think|believe) | waiting for
    """,
    Cue.OFFERS: r"""
        (if|in case|should|unless|whether) (you|any\w+|some\w+|it|this|that|the (<problem>)|there|not|needed|necessary)
        (feel free|welcome|happy) to (re-?)?open
        let (me|us) know | (ping|tell) (me|us) | shout
    """,
    Cue.TO_READERS: r"(if|in case) (any|some)(one|body)( else)? | in case it helps | (not sure|no idea) (why|what|how|which)",
    Cue.DENIES: r"not | no | never | none | nothing | neither | nor | nobody | hardly | barely | unable | far from",
    Cue.FALLS_SHORT: r"""
        (?<!i )(?<!we )(?<!you )(is|are|does|do|will|would|has|have) not(?! (needed|necessary|required|related|documented|mention\w*|matter|your|a bug))
        (can|could) not | unable | ^not (on|for|with|in) (?!your|the lib) | nothing (is|gets|comes) | no (output|detections?|results?|boxes) | never \w+s
    """,
    Cue.CONTRASTS: r"^(but|however|although|though|except|yet|whereas|while|apart from|other than|only|meanwhile) | though$ | tho$",
    Cue.RECOUNTS: r"""
        was | were | had | did | used to | because | caus\w+ | due to | c[oa]me from | turn(s|ed) out | culprit | reason
        previously | originally | at first | instead of | down from | hence | explains | forgot\w* | the old | lesson
        (was|were|had been) \w+ing | so it \w+ed | which (made|gave|broke|led) | led to
        ^(and |so )?(<me>) (?!(tri|test|check|notic|observ|encounter|experienc|fac|reproduc|receiv|upgrad|updat|start|need)\w*ed)(\w+ed|fed|left|set|put|took|gave|wrote)
        in (my|our) (own )?(\w+ )?(script|code|config\w*|loader|pipeline|preprocessing|env\w*|setup) | the (fix|trick|key|cause|solution) is | (needs?|has|have) to be (?!fixed|addressed)
        you (just |only )?(need|have|must) to | make sure | the trick
    """,
    Cue.SOLVED: r"""
        (<it>|<problem>) (<be> |now )?(<solved>)(?! (at|to|size|shape|length|value|seed|point|the|a|an|my|\d+$))
        (<solve>) (it|this|that|everything|things|mine|(the|my|our|this|that|all|both) .. (<problem>|<symptom>)|<problem>)
        ^(ok |okay |yes |yep |and |so |now |all |finally |already |confirmed |i |we |have |just )*(<solved>)( (now|it|myself|here|thanks?|thx|for (me|us)))*$
        ^(ok |now |finally |confirmed |i |we |have )*(<solved>) (by|with|after|via|using|through|in (the )?<build>|on (the )?<build>)
        (problem|issue) (is )?solve | (figured|worked|sorted) (it|this|that) out | got (it|this|everything|\S+ \S+) (to )?(work|runn?|going)(ing)?
        (did|does|done) the (trick|job) | (that|this|which) (did|was) it$ | ^that is it$ | (was|is) the (missing piece|fix|solution|key|answer|ticket|cure)
        the (fix|solution|trick|cure) (was|for me) | found (the|a) (fix|solution) | (<me>) (are|am) (all )?(set|good|unblocked|sorted)( now)?$
        (it|that|this|everything|all|which|fix|patch|workaround|solution|suggestion|method|advice|tip|approach|trick|\w+ing( \S+){0,5}) (\w+ly |now |just |does |did |is |all )*work(s|ed|ing)?( (<well>|now|again|too|here|indeed|very|really|just|for (me|us)|thanks?( you)?|thx))*$
        ^(and |now |yes |yep |confirmed )*work(s|ed|ing)( (<well>|now|again|too|as well|here|for (me|us)|thanks?( you)?|thx))*$
        (work(s|ed|ing)|good|fine|ok|okay|well) (<well> )?now | now (it|everything|all) (is )?(work(s|ing)?|<sound>) | like a charm
        ^all (is )?(good|set|sorted|fine|well|green)( (now|here|again|on (my|our) \w+))?$ | back (to normal|in business) | up and running
        confirm\w* .. (fix|works|working|<solved>|gone) | fix (is )?(confirmed|verified) | (verified|tested) the fix | unblock(ed|s) (me|us)
        got (me|us) (past|through|going|there|unstuck) | (<me>) (am|are) done here | (that|this|it) was (exactly |precisely |indeed )(it|the (<problem>|cause))
        (that|this) was the (<problem>|cause|culprit) | (is|was) all it (took|needed) | made (all )?the difference | (makes?|made) .. (go away|disappear|work) | (<me>) (can|could) (\w+ )?(fix|solve)d? (it|this)
        (managed|able) to (fix|solve|resolve) | (<me>) (have |finally |just |already )*(solve|fix|resolve) (it|this|the problem|my problem) | (problem|issue) (no more|gone|closed|over)
        (everything|all) (\w+ly )?(runs|looks|checks out|behaves|is behaving)( (<well>))* now | (can|could) (now|finally) \w+ | fixed (for (me|us)|on (my|our) (side|end))
        (that|this|the \w+) one did it | (<problem>|<symptom>) (is |has )?(disappear|go away|fix|solve|resolve)$ | lgtm | ^(verified|confirmed) (on|with|in) | ^looks (good|great|fine|right|correct) (on|with|in|now)
        (is|was) (what|the thing that) (<solve>|did it|made it work) | (does|did) (indeed )?(fix|solve|resolve) | (both|all|either) .. (fixed|resolved|solved)$ | (has|have) (been )?(taken care of|dealt with)
        (we|i) (are|am) (back )?(on track|in business) | success$ | ^(it is|we are) (alive|live) | nothing but green | (working|works) (as|like) (it should|expected|intended)
        (gets|got) the job done | (removed|stopped|cleared|eliminated) the (<problem>|<symptom>|lag)
    """,
    Cue.CEASED: r"""
        no (longer|more) .. (<problem>|<symptom>|<bad>|<recur>)(?! (time|access|hardware|to|the (machine|hardware|gpu)))
        (not|no|never) .. (<problem>|<symptom>|<bad>|<recur>)(?! (time|access|to|a chance|around|(the|that) (machine|hardware|gpu|time))) ... (anymore|since|again|now|after \w+ing)
        (not|no|never|zero) .. (<problem>|<symptom>) ... in .. (days|weeks?|months?|runs|hours|epochs|requests)
        (<it>|they|<problem>|<symptom>|message|\[quote\]|\[code\]) (<be> |now |just |\w+ly )?(gone(?! (up|down|from \d|worse))|went away|goes away|go away|disappear\w*|vanish\w*|cleared up)
        ^(and |all |now |completely )*gone | (stopped|quit) (<symptom>|<bad>|happening|appearing|showing) | (<problem>|<symptom>) (have |has )?stopped
        (not|never) (come|came) back | (not|never) (recurred|returned|reappeared) | non-?issue | thing of the past
        (not|unable to) (make|get) it .. (<symptom>|happen)
        no more (?!ideas?|time|luck|progress|output|detections?|results?|success)\w+ | ^not anymore$ | (could|can) not .. (a single|any|one) (<problem>|<symptom>)
        (?<!i )(?<!we )(?<!i am )(no longer|(does|do|is|are) not(?= ... anymore)) (?!(even |be |seem to )?(<function>|<sound>|<solved>|the|on|at|with))\w+( ... anymore)?
        (can not|could not|unable to) (\w+ )?(reproduce|repro|trigger|replicate) ... (<build>) | (<problem>|<symptom>) (is|are) (history|no more|over|behind us)
        (<problem>|<symptom>|message)s? (do|does|did) not (show|appear|come|happen|occur|return)\w*( up| back)? (with|on|in|after) (the )?(new|latest|<version>|nightly|main|that|this|your)
        no (sign|trace) of .. (<problem>|<symptom>|it) | (been|is|are|was) (crash|error|leak|nan)[- ]free | have (yet to|not managed to) (see|hit|reproduce|trigger) | not (been able to|able to) (reproduce|trigger) ... (since|anymore|after)
    """,
    Cue.ANSWERED: r"""
        answer(s|ed) (my|the|all|both|our|it|everything) | (questions?|doubts?) (<be> )?(answered|cleared|clear) | (have|got) my answer
        clear(s|ed) (it|that|this|things|everything|\S+ \S+) up | clear(s|ed) (up|my) | clarifie[sd] (it|everything|things|my) | settles (it|that|the|my)
        (no|not have any) (further|more|other) (questions?|doubts?) | nothing (else|more|further|left) (from me|to (ask|fix|do)|needed)
        (all|exactly|just|precisely) (what |the \w+ )?(<me>) (needed|wanted|(was|were) (looking for|after|missing|asking)) | what i (needed|wanted) to know
        (understand|understood|get it|clear|makes? (\w+ )?sense) .. now | now .. (understand|get it|clear|makes? (\w+ )?sense) | crystal clear
        explains (everything|it all) | false alarm | user error | pebkac | operator error | mystery solved | case closed
        (<problem>|mistake|fault|cause|culprit|it|this) (was|is|lies|lay) (\w+ly |all )?(on|in|with|at) (my|our) (own|end|side|part)
        turn(s|ed) out ... (my|our) (own|fault|mistake|side|end|code|script|setup|env\w*) | (was|is) (\w+ly |all )(my|our) (own )?(fault|mistake|error)
        (was|is) (my|our) own | nothing (is )?wrong (with|in|on) (the (library|lib|exporter|repo|package)|your) | nothing to do with (this|your) \w+
        not (a bug|an issue|a problem) (in|with|of|on) (your|this|the (library|lib|repo)) | not (a|your|an? \w+) (bug|fault)( (after all|at all|then))?$
        nothing (is |was )?(actually )?(wrong|broken)( (here|then|after all))?$ | nothing to (do with (you|\w+)$|see here|fix) | (not|no) need (anything|for anything) (else|more|further)
        nothing left to \w+( about)? | not (an? )?\w+('s)? (fault|problem|issue|bug) (at all|after all) | no (bug|issue) (here|after all) | there (is|was) no (bug|issue|problem)
        (library|lib|exporter|code|model) (is|was) (innocent|fine all along|right all along) | all (is )?clear | (is|was) (very |perfectly |all )?clear to me | no doubts? (left|now)
        (of|from|by|to) (a \w+ in )?(my|our) own | (bug|mistake|typo|error) in (my|our) | (it|problem|issue|this) (was|is) me$ | (tells|told|gives|gave) me (what|everything|all)
        (that|this|it) is (all|everything|what|the (answer|confirmation|info\w*|explanation|clarification|detail|piece)) (that )?(<me>) (needed|need to know|wanted|(was|were) (looking for|after|missing))
        (please )?(disregard|ignore) (this|the|my) (issue|report) | ^(please |just )?(disregard|ignore( me| this)?)$ | (entirely|all|totally|completely|purely) (my|our) (own )?(doing|fault|mistake|bad)
        (all|fully|completely|totally) (answered|understood|explained) | nothing (more |else )?to add | (was|is) (a|my) misunderstanding | (covers|addresses) (everything|my questions?|it all) | no (action|change|fix) (is )?(needed|required|necessary)
        (resolve[sd]|answer(s|ed)|addresse[sd]|settle[sd]|clear(s|ed)) (all )?(my|our) (concerns?|confusion|quer(y|ies)|doubts?|worr\w+) | not (a|an|your) (\w+ )?(bug|issue|problem|fault) (in|with|of|on) (the|this) (tool|package|project|framework|exporter|runtime|converter|code)
        nothing further | (puts?|set|sets) my mind at (rest|ease)
    """,
    Cue.SUCCEEDS: r"""
        work(s|ed|ing)?(?! (on (it|a|this)|around|with you)) | match(es|ed|ing)? | agree[sd]?(?! with you) | lines? up | lined up | succe(eds?|eded|ss\w*)
        pass(es|ed)(?! (the|a|an|it|in|\[)) | pass$ | pass (now|again) | converge[sd]? | converging | validates | finishe[sd] | complete[sd]
        (?<!you )(?!(?<=that )is|(?<=this )is|(?<=which )is)(is|are|looks?|stays?|stayed|remains?|comes? out|came out|runs?|ran|been|became|becomes?|holds?|seems?) (\w+ly |now |all |both |rock |back to )*(<sound>)
        (run|ran|load|export|build|built|compil|train|convert|install|import|start|render|pars|behav|play|stream|detect|go|went|c[oa]me)\w* .. (<well>|through|to (the end|completion)|end to end|without)
        (exports|builds|compiles|loads|converts|installs|imports|runs|trains|starts|boots) (and|now|again) | (and|it|now) (exports|builds|compiles|loads|converts|installs|imports|runs|trains|starts)
        (is|are|been) (\w+ly |now )?(running|training|serving|humming|flying|decreasing|going down|live) | in production
        (get|gets|got|getting|gives?|gave|produces?|returns?|have|see) .. (correct|right|expected|identical|proper|sensible|matching|same (results?|outputs?|numbers|values|scores?|accuracy|\w+) as (pytorch|torch|the (original|paper)))
        (diff\w*|error|gap|delta) .. (\d(\.\d+)?e-0?([5-9]|1\d)|0\.0000\d*|0$|zero|negligible) | within (tolerance|rounding|noise|\S+ of) | bit[- ](for[- ]bit|exact|identical)
        back (up |down )?(to|at) (\d|the|what|where)\S* | (<me>) (can|could|am able to|are able to|was able to|managed to) (now |finally )?(export|run|train|load|build|convert|import|install|use|get)
        where (they|it) (should be|belongs?) | (are|is) (detected|found|picked up|recogni[sz]ed) | (reach|hit)\w* the (paper|reported|published)\S*
        (<solved>) now | (?<!i )(?<!we )(?<!have )(?<= )(fixed|solved|resolved) (the|my|our) \w+ | (tests?|cases?|checks?|all|they|both) pass | (is|are|was) (\w+ )?(load|loaded|used|respected|honou?red)
        (<sound>) (results?|outputs?|predictions?|values|numbers|boxes|masks|shapes?|images?) | (same|identical) (results?|outputs?|numbers|values|scores?) (as|on both|in both|from both) | no (visible )?difference between
        (done|finished|through) in \d\S* | (dropped|fell|went|down|jumped|rose|up) (from \S+ (\w+ )?)?to \d\S*(?! (in|out of|per) ) | (much|way|\d+x|times) faster | real[- ]?time | (went|gone) live | (<me>) (have )?(shipped|deployed)
        (decreases|goes down|comes down|learns|is learning|behaves|flat-?lines?|levels? off|fits)(?! (not|to zero)) | (is|are) (all )?there$ | (ran|run|running|up|going) (for )?(\w+ ){1,2}(days|weeks|hours|nights?)
        \w+ (runs|loads|builds|exports|compiles|imports|installs|converts|trains|starts|boots|renders|plays|parses|go through)$ | first try | (prints?|returns?|reports?|says) (true|ok|pass\w*|success\w*)
        (sounds?|looks?|behaves?) (just |exactly )?(like|the same as) (the )?(pytorch|torch|original|reference) | (boxes|detections|masks|outputs|results|numbers|accuracy|speed) .. (is|are) back | on par | (recovered|restored)
        (<me>) (have|got) (my|our|a working|a valid|an?) .. (file|engine|model|export|build) | getting (the )?(correct|right|expected|good|same as)\w* | (negligible|tiny) (diff\w*|error)
        (?!install|set|resolv|configur)\w+(s|ed|ing|t) (it |them |everything )?(properly|correctly|cleanly|successfully|smoothly|perfectly|flawlessly|normally|nicely|as expected|as intended)
        (returns?|gives?|prints?|produces?|is|are|does) (exactly|precisely|just) (what|the same|as|like|where) | within .. (points?|percent|\d\S*) of | same as (your|the (paper|readme|table|reference)|pytorch|torch)
        (brought|took|got|cut|cuts|brings) .. (down |up )?to \d\S*
        (is|are) (now )?(printing|showing|producing|returning|detecting|generating) (?!the same|only|no)\w+s
    """,
    Cue.ABSENT: r"""
        (no|zero|without|not (a single|one|any)|free of) .. (<problem>|<symptom>|hitch|hiccups?) | (not|never) (<symptom>|grown|grow)
        (?<!boxes )(?<!detections )(?<!files )(?<!file )(?<!outputs )(?<!weights )(?<!labels )((is|are) (\w+ly |all |now )?gone|went away|disappeared|vanished)
        (removed|stopped|cleared|killed|eliminated|got rid of|ended) the \w+ (completely|entirely|for good|altogether) | (<problem>|<symptom>) (is|are) not there | (could|can) not find (any|one)$
    """,
    Cue.CHANGED: r"""
        now | finally | again | since | after(wards)? | this time | at last | in the end | once (<me>) | that way | then
        with (that|this|it|those|these|your|the (fix|patch|change|new|latest|flag|branch|nightly|\w+ \w+ed)) | (as|like) you (said|suggested)
        (upgrad|updat|downgrad|reinstall|switch|swapp|chang|remov|add|replac|pinn|mov|delet|disabl|enabl|appli|apply|follow|pull|bump|dropp|patch|re-?export|retrain|regenerat|clear|renam|correct|lower|reduc|increas|wrapp|convert|cast)(ed|ing)
        rebuil(t|ding) | setting | (<me>) (set|put|did|used|went with|took|made) | ended up | went with | on (the )?(latest|new|nightly)
        (retest|re-?ran|reran|tested|verified|checked|installed|tried|used|passing|using|fixing|fixed|turned (on|off)|took out|rewrote|split|built|went in|got rid)\w*
        ^(pinned|set|did|put|ran) | just ran | already | yesterday | today | this morning | overnight | last (night|week) | (with|on) (<version>|ref0)
        ^(and |so |just |then )?(i |we |have |just )*(?!need|start|expect|want|notic|attach)\w{3,}ed (the|my|our|it|that|to|with|a|an|all|both|\[code\]) | (do|did) (as|what) you | instead of \d
        ^(and |i |we )?(took|rewrote|threw|gave|made|got|went|left|kept|ran|cut) | re\w+ed | with (\S+ ){1,3}(applied|installed|enabled|set|in place)
    """,
    Cue.MEASURES: r"""
        \d[\d.,]* ?(%|ms|s|secs?|seconds?|mins?|minutes?|fps|[kmg]i?b|x|tok\w*|it/s|img/s|map|db|epochs?) | \d(\.\d+)?e-\d+ | (get|getting|got) 0?\.\d+
        (map|iou|dice|accuracy|acc|loss|ap|f1|psnr|wer|recall|diff\w*|latency|score|epoch)\S* .. \d[\d.]* | \d[\d.]* (against|vs|versus) \d[\d.]*
    """,
    Cue.OWNS: r"""
        (my|our) (own )?(bad|fault|mistake|oversight|typo|misunderstanding|stupidity) | mea culpa | (on|at) (my|our) (end|side|part) | (that|this)( one)? is on me
        (<me>) (had |have |just |simply |\w+ly )*(forg[eo]t\w*|missed|overlooked|misread|misunderstood|misspel\w+|mistyped|mixed up|messed up|confused)(?! to (mention|say|add that|attach|include|reply))
        (<me>) (was|were|had) .. (wrong|old|stale|twice|outdated) | (<me>) (was|were) (\w+ing) | (<me>) (had )?never \w+ed | accidentally | by (mistake|accident)
        (silly|stupid|dumb|rookie|embarrassing) (me|mistake|error|typo) | i am (an idiot|dumb|stupid|blind) | facepalm | 🤦 | d'?oh | embarrass\w+
        turn(s|ed) out | never ?mind | nvm | (please )?(ignore|disregard) (this|me) | found (it|my \w+|the (cause|culprit|reason|problem|bug|issue)) | was the (culprit|cause|problem|issue)
        (was|is|were) (a |an )?(\w+ )?(in|with) (my|our) | (it|problem|issue) was (just |only )?(my|our|me|a typo) | sorry for (the noise|wasting|bothering|the trouble) | self-inflicted
        ^(just |had |simply )*forg[eo]t(?! (that|it|this)$)(?! to (mention|say|add that|attach|include|reply)) | see myself out | pretend | ugh | (my|our) \w+ (\w+ )?(was|were|had) | (<me>) did not (realize|realise|notice|know)
        should have (read|checked|known|looked) | (hang|hides?) (my )?(head|face) | shame | wast\w+ your time | all along | the whole time | (on|blame) me$ | not your | my (stupid|silly|dumb)
        (<me>) (was|were) not \w+ing | (<me>) had (the|a|an|two) | my doing | (was|were) (in|using|pointing|set to) .. (wrong|old)
        (was|were) (a|an|some) .. in (my|our) | ^(argh|aargh|duh|lol|sigh|welp)$
        (my|our) (own )?bug | 🙈 | 😳
    """,
    Cue.AGREES: r"""
        you (are|were) (\w+ly )?(right|correct) | right you are | bingo | spot on | nailed it | good (catch|call|eye|spot) | indeed | exactly$ | that was it
        makes? (\w+ )?sense | (that|this) explains | got it$ | understood | i see$ | i understand | (is|as) (expected|by design|intended) | confirmed | lifesaver | saved (my|me)
        there we go | wow | wizard | genius | legend | hero | magic\w* | yay | hooray | woo+(hoo)? | phew | voil[aà] | night and day | just like that | ^a+h+a?( yes| ok\w*| right)?$ | of course
        owe you | you rock | (the|my) (best|man|savio?ur) | that is the one | you called it | (good|nice|great) (find|tip|diagnosis) | ^(yes|yep|yup|yeah)$ | can confirm | beautiful | 🎉 | 🥳
        (thanks?|thank you|thx) .. for .. (explain\w*|explanation|clarif\w+|answer) | ^(brilliant|amazing|fantastic|incredible|superb)$
        there (it|they) (is|are)
        more like it
    """,
    Cue.CONTENT: r"""
        good enough | (fine|ok|okay|enough|acceptable|sufficient|works|good) (for|by|with) (me|us|my|our) | can live with | (happy|satisfied|content) with
        (that|this|it) will do | (suits|covers|meets|serves|fits) (me|us|my|our) | all (<me>) need | (<me>) (am|are) (happy|fine|good|satisfied) | do not mind
        (sticking|stick|staying|going) with (that|this|it) | (is|are) (\w+ly )?acceptable | (i will|we will) take it | no complaints
        plenty (for|fast|good) | (fast|close|accurate) enough | (not|no) need (to|for) (spend|fix|keep|change|bother|a fix|anything|more|further) | (<me>) (do not|no longer) need (a fix|anything|more)
        (is|are) (not a|no) (problem|concern|issue) for | fair trade\S* | (small|fair) price | (does|do) what (<me>) (need|want) | does not (matter|bother) | (i will|we will) (keep|stay with|stick with|go with) | i can work with
        (fine|good|acceptable|decent|reasonable|workable) (solution|workaround|compromise|trade-?off) | (<me>) can afford | (is|are) negligible | (that|this|which) is (fine|ok|okay)$ | shipping with
    """,
    Cue.CLOSES: r"""
        (can|may|could|to|please|will|just) (be )?close[d]? | closing | ^close (this|it) | (mark\w*|consider) .. (<solved>|closed|done) | done with this
        (this|it) can go$ | (good|ok|okay|fine|safe|free|ready|happy) to close
        close (please|pls|it|this)
    """,
    Cue.THANKS: r"""
        thank\w* | thx | thanx | tnx | ty | tysm | cheers | appreciate\w* | grateful | kudos | sorry | apolog\w+ | 🙏 | 🎉 | 👍
        ^ta$ | merci | gracias | danke | obrigad[oa] | much obliged
    """,
    Cue.FIX: r"""
        <fix> | fixed | fixing | resolve[sd] | solve[sd] | addresse[sd] | correct(s|ed) | patched | repair(s|ed) | implement(s|ed) | t(akes|ook) care of
        plug(s|ged) | closes | squashed | dealt with | handled | (is|are) done
        restore[sd] | revert(s|ed) the (change|commit) that | no longer
    """,
    Cue.SHIPPED: r"""
        merged | landed | released | shipped | ships | published | tagged | backported | cherry-picked | committed | rolled out | deployed
        (went|gone|made it|got) (in|into|out)(?! of) | (is|are) (now |already )?(out|live|in$) | (pushed|cut|uploaded) ... (<build>|release)
        (is|are|been) (now |already |also )?(available |included |up )?(in|on|part of|since|from) (the |release |version )?(?!ref0)(<build>)
        (?!ref0)(<build>) .. (contains?|includes?|has|have|carries|brings|comes with|fixes|resolves|addresses|corrects)
        (as of|since|starting (with|from|in)) (release |version )?<version> | (is|are) (now )?(available|supported) (in|on|from|since) | (hit|reached) (main|master|pypi) | in the release notes
        release .. (contains?|includes?|has|fixes)
    """,
    Cue.FIXED_IN: r"""
        (fixed|resolved|solved|addressed|corrected|patched|repaired|implemented|added|supported|done|closed|handled) .. (in|by|via|with|on|as of|since|from|starting) .. (<build>)
        (<it>) (has|have) (now |already |since )?been (fixed|patched|corrected) | (<it>) (is|was) (now |already )fixed | (<it>) is fixed now | ^fixed( now)?$
        (merged|landed) (in|as|via|with) ref0
        (published|available|supported|included) (starting (with|from|in)|as of|since) .. <version>
    """,
    Cue.UNSHIPPED: r"""
        (needs?|awaiting|waiting|pending|under|in|for) .. (review|approval|ci) | draft | wip | unmerged | (my|a|private|internal|feature) (fork|branch) | locally | internal\w*
        (not|be|once|when|until|after|before) .. (merged|lands?|merges) | (will|to) (merge|land) | (opened|submitted|sent|proposed|have|put up) .. (pr|pull request|ref0)
        (up|open|proposed) (in|at) ref0 | working on | (similar|related|different|another|separate|unrelated) .. (<problem>|<symptom>|<fix>|one) | (may|might|could) (also )?(fix|help|be)
        fixed in .. (next|upcoming|future) | attempt\w* | tentative | speculative | potential | possible fix | candidate | upstream
        introduced | bisect\w* | regression (landed|came|shipped) | outdated | inactiv\w+ | no (response|activity|reply) | lack of | (lots|many|a lot|several|much) .. (fixed|fixes|changed)
    """,
    Cue.PERSISTS: r"""
        still | persist(s|ed|ing)? | remain(s|ing)(?! (\w+ly )?<sound>) | continues? to | unchanged | un(re)?solved | unfixed | regress(ed|es)
        (same|identical|similar|exact) .. (<problem>|<symptom>|thing|here|behaviou?r|story|message|situation|question|boat) | ^same(?! as (your|the (paper|readme|table|reference)|pytorch|torch|in (pytorch|torch)))(?! (here|for me) .. (work|<solve>)) | all the same | (?<!for )(?<!helped )(?<!saved )me too | \+1
        (like|as|than) before | as (ever|always|in the (first|original|report)) | no (luck|change|difference|effect|improvement|joy|dice|success|good|avail) | nothing .. chang\w+
        ((it|<problem>|<symptom>) (is|are|has)|it|came|comes|come|coming|brought \w+( right)?) back(?! (to|up|down|in|at|with the (right|correct))) | reappear\w* | recurr\w+ | resurfac\w+ | (has|have|it|<problem>) returned | square one
        (<problem>|<symptom>|<bad>|<recur>) ... again | again ... (<problem>|<symptom>) | too (soon|early) | premature\w* | jinx\w* | take (that|it) back | scratch that | retract\w* | fluke | false hope
        revert(ed|ing|s)? (ref0|the (fix|patch|pr|commit|change)|it|this|that) | (was|been|got|to|being|is) revert(ed)? | (rolled|roll|backed|back) (it )?(back|out) | yanked | re-?open(ed|ing) | (can|could|should) .. re-?open
        (keep|leav|stay|remain|left|kept)\w* .. open | not .. (close|closed|stale) | bump$ | ^ping | unstale | keep-?alive | remove .. label | any (news|updates?|progress|eta)
        partial\w* | partly | half(way)? (of|the|<solved>) | (first|other|second) (half|part) | mostly | almost | (much|bit|little|slightly|somewhat) better | less (often|frequent\w*) | for (some|most) | most of
        only (<solve>|work\w*|help\w*|covers?|address\w+|hid\w+|mask\w*|for|on|with|when|if|in|one) | (work\w*|<solved>) only | one of (the|two|my|them) | the rest | the other (one|two|half|<problem>) | sometimes | occasional\w* | intermittent\w*
        (new|another|different|second|next) (<problem>|<symptom>|question) | (one more|follow-?up) question | (original|main|real|actual|underlying) (<problem>|<symptom>) (is|stands)(?! gone| <solved>)
        not .. (solution|fix|option|acceptable|viable|feasible|practical|usable|enough|help\w*|answer\w*) | unacceptable | (just|only|merely) a (workaround|hack|band-?aid|stopgap) | band-?aid
        (proper|real|permanent|actual) (fix|solution) | defeats | (hides|hiding|masks|masking|papers over) the | can not (use|ship|afford|upgrade|downgrade|do that|accept) | (needs?|should|has|have|must|ought) (to )?be (fixed|addressed)
        g[ai]ve up | giving up | given up | abandon\w* | moved on | (switch|mov|migrat|went)\w* .. (another|different|other) (library|framework|tool|project|repo|model|runtime|job|team)
        (no longer|not|stopped) .. (us(e|ing)|work(ing)? (on|there|at)|have (access|the|time|that)|care|maintain) | (left|changed) (the|that|my) (company|project|team|job) | (dropped|cancell?ed|shelved) the (project|idea|feature)
        duplicate of | in favou?r of | unfortunately | sadly | alas | no matter | regardless | either$ | ^neither | 👎 | 😞 | 😢 | 😭 | 😕
        (pulled|dropped|removed|left out) (from|of) (the )?(release|<build>) | (that|this|which) leaves | the old (numbers|behaviou?r|results?|values|output|error) | as (described|reported) (above|here|in)
        (went with|switched to|moved to|migrated to|ported .. to|rewrote .. in|ended up (using|with)) (tflite|tensorflow|openvino|tensorrt|ncnn|jax|mnn|tvm|coreml|libtorch|something else|a competitor)
        (not|no longer) (relevant|needed|interested) | lost interest | out of (time|patience|ideas) | (reason|why) (i|we) (opened|filed|need) | whole point | deal-?breaker | block(s|ing|er) | not (really|quite|entirely|completely|fully)
        where it was | (has|have|did|does) not (moved?|budged?|improved?|changed?) | (zero|little) (effect|difference|change) | in its place | now (i|it|we) (get|gets|see|shows?|prints?|says?|have|got)( this| the following)?$
        (like|love|want|need|prefer) (to see |to have )?(it|this|that) (properly )?(fixed|addressed|resolved) | (helped|helps|improved|improves) (a (bit|little)|somewhat|slightly) | \d in \d+ | (one|two|three|some|\d+) (out )?of (the )?(two|three|four|five|them|\d+)
        never (did )?(figure|found|solved|got|managed)\w* | the (issue|bug|report|point) is (about|that) | (other|others) (do|does|are|is|did) not
        ^(it|that|this) (did|does|has|is) not$
        (<solve>|help(s|ed)?|change[sd]?|did|does) (nothing|none|neither|little|squat) | as it was$ | stopped (looking|trying|working|investigating) | (from|with|to) (another|a different) (repo|library|framework)
        at least | ^correction | (takes?|took) (\w+ )?longer to | says? otherwise | hard requirement | (<me>) (really )?need (it |this )?(to|under|below|at|the|a fix|\w+ for) | keep looking | (was|is) the first thing | already (tried|did|do|have|had|set|using)
        (tried|tested|checked) .. (already|before) | (made|makes) .. worse | even worse | other than that | apart from | (is|are) next$ | no closer | same as (before|earlier|above|ever)
        (thanks|thank you|thx) (though|anyway\w*|for trying) | the first (<problem>|<symptom>|one) | untouched | to go$ | (is|are) left | what is left | ^(\S+ ){0,2}(closer|progress)$ | step (forward|in the right)
        (changed|switched|moved) to (a|an|another) .. (api|service|library|framework|product|vendor) | works? there$ | wrong (issue|thread|pr|ticket) | misspoke | i was wrong | come ?back$ | lasted | something else
        (too|way) (slow|expensive|costly|big|large|much|long) for | no[- ]go | non-?starter | show-?stopper
        (not|never) .. (root cause|underlying) | (leav|keep)\w* .. (tracking|track) | (to|for) track(ing)? | (bug|issue|problem) (itself )?(is|stays) (there|real|valid|open)(?! no)
    """,
    Cue.TROUBLE: r"<problem> | <symptom> | <bad> | happen\w* | occur\w* | reproduc\w+ | (see|seeing|getting|hit|hitting|have) (this|it) | lag\w* | \[log\] | takes? .. (hours|forever|ages) | \d+x the (latency|time|memory|cost)",
    Cue.UNTRIED: r"""
        (will|going to|gonna|let me|need to|have to|about to|plan to|want to|yet to) (?!see myself)(\S+ ){0,3}?(try|test|check|verify|see|change|switch|redo|fix|apply|look|retry|rerun|retrain|run|report|give it|let you know|get back|confirm|update you|investigate|monitor|watch)
        not .. (tried|tested|checked|verified|had (a chance|time)) | (trying|testing|checking) (it|this|that|now) | tomorrow | next week | tonight | ^(i am |we are )?(?!work|pass|match|noth|everyth|clos|gett|runn|train)\w+ing (it |that |this |them )?(right )?now$ | keep you posted | stay tuned | too early to
        sounds (good|great|like) | promising | report back | keep an eye
        (started|queued|launched|kicked off|submitted|scheduled) .. (run|job|training|build|test) | ^(re)?(training|running|building|downloading|rerunning)( it)?( (right )?now| again)$ | in progress
        (will|let us|we will) see | (results?|update) (soon|later|to follow) | (give|giving) .. a (try|go|shot|spin) | (when|once) (i|we) (get|have|am|are) | on monday | (this|the) weekend | later today
        in advance | as we speak | after lunch | (looking|look) into | investigating
    """,
    Cue.ELSEWHERE: r"""
        on my (machine|laptop|computer|pc|box|mac) | (work\w*|fine|correct\w*|ok) .. (before|previously|yesterday|earlier|last \w+|locally|for (you|him|her|them|others))$ | used to work
        (work\w*|fine|correct\w*|ok|pass\w*|runs?) (in|on|with|under) (the |plain |pure )?(cpu|eager|pytorch|torch|fp32|float32|original|old\w*|previous|other|another|colab)
        (your|his|her|their) (<problem>|case|side|end|machine) | (for|to) (you|him|her|them)$ | (colleague|coworker|teammate|friend)\S* | (other|another|different|separate|unrelated) (<problem>|thread|ticket)
        (that|the (torch|pytorch|original|other)|the \w+) one (work|is|run)\w* | (pytorch|torch|eager|original|fp32|cpu|pt|pth) (model|version|mode|weights|checkpoint|run)s? (itself )?(work|is|run|give)\w*
        (switch|fall|mov|go)\w* (back )?to (the )?cpu | (has|have) always | was never the
    """,
    Cue.HOUSEKEEPING: r"""
        links? | url | 404 | title | formatting | markdown | description | template | attach\w+ | (re-?)?upload\w* | screenshots? | gist | zip | drive | access | shar(ed|ing) settings?
        repro (script|code|steps|repo) | reproducer | snippet | (my|the) (post|comment|question|report) (above|now) | typo in (my|the) (post|comment|issue|report|question) | pasted | wrong (log|file|repo|thread|issue|button)
        (merge )?conflicts? | cla | (seed|shape|size|length|resolution)s? .. fixed
        (can not|unable to) (open|download|see|view) (the|your) | (was|is) private | (made it|is now) public | (dim\w*|axis|axes|batch) .. fixed
        here (it is|you go|is the) | (smaller|minimal) (repro|example) | see below
        (the|your) (script|snippet|repro|example|notebook|colab|code block|file) .. (has a|does not (run|open)|is (missing|incomplete|empty|unreadable))
        format (the|your) | (re)?formatted | (edit|update|fill in) (the|your) (issue|post|report)
    """,
    Cue.IDIOM: r"""
        no (problem|worries|prob|rush|hurry|need( to \w+)?|big deal)$ | not a big deal | sorry for the (noise|trouble|confusion|bother) | never ?mind | do not mind | no complaints
        (no idea|not sure|(do|did) not know) (why|what|how|which) | not (the )?(pretty|prettiest|ideal|elegant|perfect|beautiful|obvious|nicest|cleanest) | can not (thank|believe)
        my bad | happens to (everyone|all of us|the best)\w* | (close|closing|open|opening|file|filing|report|reporting|raising) (this|the|a|an|a new|a separate) (issue|bug)
        (could|would) not have | (thanks|thank you|cheers) again | still (curious|learning|new to) | never (saw|happened) this | not have to | no longer needs?(ed)? (the|a|my) workaround
        (any|some)(one|body) ... (this|same|similar)( \w+)?$ | (for )?(those|people|others|whoever|anyone)( else)? ... (this|same|similar)( \w+)?$ | regression tests? | (same|identical) (results?|outputs?|numbers) as
        (error|warning) messages? clear\w* | (about|going) to (open|file|report) .. (issue|bug|thing) | not worry | no need (to|for) | (not|nothing) (in|with|to do with) (your|you)\w*
        ^oh no | ^not (yours|you|the (library|lib|model|exporter|tool)\S*)$ | (my|our) (own )?bug
    """,
    Cue.CHATS: r"""
        ^(\S+ ){0,2}(great|nice\w*|awesome|cool|perfect|excellent|brilliant|wonderful|amazing|neat|sweet|good|ok(ay)?|alright|noted|sure)( \S+){0,2}$
        ^(hi|hello|hey|dear|best|lol|haha\w*|wow|oh|ah|classic|np|yw|fair|agreed|true|indeed|right|will do|got it)( \S+)?$ | regards | no worries | been there
        glad | happy to | welcome | congrat\w+ | well done | enjoy | have fun | pleasure | anytime | (good|great|nice) (to (hear|know|see)|luck|work|job) | happy \w+ing
        help(ed|ful|s) | useful | curio\w+ | off[- ]topic | for (the record|reference|posterity|future \w+) | bookmark\w* | prs? | contribut\w+ | sharing
        docs? | document\w+ | faq | readme | tutorial | wiki | blog | changelog | release notes | worth \w+ing | (would|might) be (nice|good|great|worth) | (will|going to) (upgrade|update|pull|install|add|write|send|open|do|bump)
        ^(cc )?(user0 ?)+$ | ^[^\w\u00c0-\u1fff\u3040-\ud7ff]*$
        for (anyone|anybody|those|others|people|whoever|future) | ^(tip|note|fyi)$
    """,
    Cue.ADVISES: r"""
        (try|retry|re-?test|test|check|verify|confirm|upgrad|updat|see if)\w* .. (<build>|it|this|that|again|branch|pr|patch|with|\w+ing) | try | what if | how about
        does \S+ help | mind \w+ing | give .. a (try|go|shot|spin)
    """,
    Cue.YES: r"^(user0 |oh |ah |hi )*(yes+|yep|yup|yeah|ya|correct|indeed|sure did|absolutely|confirmed|it (did|does|is|has)$|i did$)(?! (i|we) (tried|did try|saw|have tried))",
    Cue.NO: r"^(user0 |oh |ah |hi )*(no$|nope|nah|not anymore$|no longer$|it is not$|it does not$)",
    Cue.ASKS_IF_GONE: r"""
        <solve> | solving | sorted | gone | go away | (get|got) (it|this) (to )?work\w* | figure\w* (it|this) out | (can|shall|ok to|good to) .. closed? | do the (trick|job) | answer\w* your
        (work|help|working|ok|good|fine)( (now|for you|out|then))+ | (did|does) (it|that|this|the \w+|\w+ing( \S+){0,4}) (work|help)$ | any luck | all good
        did (that|this|it) (get|give) you | (how|any) .. (go|better|success)
    """,
    Cue.ASKS_IF_THERE: r"still .. (<problem>|<symptom>|<recur>|relevant|hav\w+|need\w*) | persists?",
    Cue.ASKS_FOR_HELP: r"how (to|do i|can i|should i|do we|can we) | what (should|can|do|am) i | why | help | ideas? | suggestions? | advice | am i | are you sure | really",
}
