"""English phrases that speak for a resolution."""

from parity.triage.cues import Cue

PHRASES = {
    Cue.SOLVED: r"""
        (<it>|<problem>) (<be> |now )?(<solved>)(?! (at|to|size|shape|length|value|seed|point|the|a|an|my|\d+$)(?!\w))
        (<solve>) (it|this|that|everything|things|mine|(the|my|our|this|that|all|both) .. (<problem>|<symptom>)
        <problem>)
        ^(ok |okay |yes |yep |and |but |so |now |all |finally |already |confirmed |i |we |have |just )*(<solved>)( (now
        it|myself|here|indeed|then|already|finally|thanks?|thank you|thx|for (me|us)))*$
        ^(ok |now |finally |confirmed |i |we |have )*(<solved>) (by|with|after|via|using|through|in (the )?<build>
        on (the )?<build>)
        (problem|issue) (is )?solve | (figured|worked|sorted) (it|this|that) out
        got (it|this|everything|\S+ \S+) (to )?(work|runn?|going)(ing)? | (did|does|done) the (trick|job)
        (that|this|which) (did|was) it$ | ^that is it$
        (was|is) the (missing piece|fix|solution|key|answer|ticket|cure) | the (fix|solution|trick|cure) (was|for me)
        found (the|a) (fix|solution) | (<me>) (are|am) (all )?(set|good|unblocked|sorted)( now)?$
        (it|that|this|everything|all|which|fix|patch|workaround|solution|suggestion|method|advice|tip|approach|trick
        \w+ing( \S+){0,5}) (\w+ly |now |just |does |did |is |all )*work(s|ed|ing)?( (<well>|now|again|too|here|indeed
        very|really|just|for (me|us)|thanks?( you)?|thx))*$
        ^(and |now |yes |yep |confirmed )*work(s|ed|ing)( (<well>|now|again|too|as well|here|for (me|us)
        thanks?( you)?|thx))*$
        (work(s|ed|ing)|good|fine|ok|okay|well) (<well> )?now | now (it|everything|all) (is )?(work(s|ing)?|<sound>)
        like a charm | ^all (is )?(good|set|sorted|fine|well|green)( (now|here|again|on (my|our) \w+))?$
        back (to normal|in business) | up and running | confirm\w* .. (fix|works|working|<solved>|gone)
        fix (is )?(confirmed|verified) | (verified|tested) the fix | unblock(ed|s) (me|us)
        got (me|us) (past|through|going|there|unstuck) | (<me>) (am|are) done here
        (that|this|it) was (exactly |precisely |indeed )(it|the (<problem>|cause))
        (that|this) was the (<problem>|cause|culprit) | (is|was) all it (took|needed) | made (all )?the difference
        (makes?|made) .. (go away|disappear|work) | (<me>) (can|could) (\w+ )?(fix|solve)d? (it|this)
        (managed|able) to (fix|solve|resolve)
        (<me>) (have |finally |just |already )*(solve|fix|resolve) (it|this|the problem|my problem)
        (problem|issue) (no more|gone|closed|over)
        (everything|all) (\w+ly )?(runs|looks|checks out|behaves|is behaving)( (<well>))* now
        (can|could) (now|finally) \w+ | fixed (for (me|us)|on (my|our) (side|end)) | (that|this|the \w+) one did it
        (<problem>|<symptom>) (is |has )?(disappear|go away|fix|solve|resolve)$ | lgtm
        ^(verified|confirmed) (on|with|in)(?! .. (too|as well|today))
        ^looks (good|great|fine|right|correct) (on|with|in|now)
        (is|was) (what|the thing that) (<solve>|did it|made it work) | (does|did) (indeed )?(fix|solve|resolve)
        (both|all|either) .. (fixed|resolved|solved)$ | (has|have) (been )?(taken care of|dealt with)
        (we|i) (are|am) (back )?(on track|in business) | success$ | ^(it is|we are) (alive|live) | nothing but green
        (working|works) (as|like) (it should|expected|intended) | (gets|got) the job done
        (remove[sd]|stops|stopped|clears|cleared|eliminate[sd]) the (<problem>|<symptom>|lag)
        ^everything is (fine|good|ok|okay|working)$ | ^(all )?(good|fine|ok|done) (from|on) (my|our) (end|side)
    """,
    Cue.CEASED: r"""
        no (longer|more) .. (<problem>|<symptom>|<bad>|<recur>)(?! (time|access|hardware|to|the (machine|hardware|gpu)))
        (not|no|never) .. (<problem>|<symptom>|<bad>|<recur>)(?! (time|access|to|a chance|around|(the|that) (machine
        hardware|gpu|time))) ... (anymore|since|again|now|after \w+ing)
        (not|no|never|zero) .. (<problem>|<symptom>) ... in .. (days|weeks?|months?|runs|hours|epochs|requests)
        (<it>|they|<problem>|<symptom>|message|\[quote\]|\[code\]) (<be> |now |just |\w+ly )?(gone(?! (up|down
        from \d|worse))|went away|goes away|go away|disappear\w*|vanish\w*|cleared up)
        ^(and |all |now |completely )*gone | (stopped|quit) (<symptom>|<bad>|happening|appearing|showing)
        (<problem>|<symptom>) (have |has )?stopped | (not|never) (come|came) back
        (not|never) (recurred|returned|reappeared) | non-?issue | ^not an? (issue|problem) (with|on|in) <version>
        thing of the past
        (not|unable to) (make|get) it .. (<symptom>|happen)
        (?<!are )(?<!is )no more (?!ideas?|time|luck|progress|output|detections?|results?|success)\w+ | ^not anymore$
        (could|can) not .. (a single|any|one) (<problem>|<symptom>)
        (?<!i )(?<!we )(?<!i am )(no longer|(does|do|is|are) not(?= ... anymore)) (?!(even |be |seem to )?(<function>
        <sound>|<solved>|the|on|at|with))\w+( ... anymore)?
        (can not|could not|unable to) (\w+ )?(reproduce|repro|trigger|replicate) ... (<build>)
        (<problem>|<symptom>) (is|are) (history|no more|over|behind us)
        (<problem>|<symptom>|message)s? (do|does|did) not (show|appear|come|happen|occur|return)\w*( up| back)? (with
        on|in|after) (the )?(new|latest|<version>|nightly|main|that|this|your)
        no (sign|trace) of .. (<problem>|<symptom>|it) | (been|is|are|was) (crash|error|leak|nan)[- ]free
        have (yet to|not managed to) (see|hit|reproduce|trigger)
        not (been able to|able to) (reproduce|trigger) ... (since|anymore|after) | ^not (once )?since
        not (been )?able to (reproduce|trigger|repro) .. (for|in) .. (days|weeks|months)
    """,
    Cue.ANSWERED: r"""
        answer(s|ed) (my|the|all|both|our|it|that|everything) | (questions?|doubts?) (<be> )?(answered|cleared|clear)
        (have|got) my answer | clear(s|ed) (it|that|this|things|everything|\S+ \S+) up | clear(s|ed) (up|my)
        clarifie[sd] (it|everything|things|my) | settles (it|that|the|my)
        (no|not have any) (further|more|other) (questions?|doubts?)
        nothing (else|more|further|left) (from (me|us|my|our)|to (ask|fix|do)|needed)
        what i (needed|wanted) to know
        false alarm | user error | pebkac | operator error | mystery solved | case closed
        (<problem>|mistake|fault|cause|culprit|it|this) (was|is|lies|lay) (\w+ly |all )?(on|in|with|at) (my|our) (own
        end|side|part)
        turn(s|ed) out ... (my|our) (own|fault|mistake|side|end|code|script|setup|env\w*)
        (was|is) (\w+ly |all )(my|our) (own )?(fault|mistake|error) | (was|is) (my|our) own
        nothing (is )?wrong (with|in|on) (the (library|lib|exporter|repo|package)|your)
        nothing to do with (this|your) \w+
        not (a bug|an issue|a problem) (in|with|of|on) (your|this|the (library|lib|repo))
        not (a|your|an? \w+) (bug|fault)( (after all|at all|then))?$
        nothing (is |was )?(actually )?(wrong|broken)( (here|then|after all))?$
        nothing to (do with (you|\w+)$|see here|fix) | (not|no) need (anything|for anything) (else|more|further)
        nothing left to \w+( about)? | not (an? )?\w+('s)? (fault|problem|issue|bug) (at all|after all)
        no (bug|issue) (here|after all) | there (is|was) no (bug|issue|problem)
        (library|lib|exporter|code|model) (is|was) (innocent|fine all along|right all along) | all (is )?clear
        (is|was) (very |perfectly |all )?clear to me | no doubts? (left|now) | (of|from|by|to) (a \w+ in )?(my|our) own
        (bug|mistake|typo|error) in (my|our) | (it|problem|issue|this) (was|is) me$
        (tells|told|gives|gave) me (what|everything|all)
        (please )?(disregard|ignore) (this|the|my) (issue|report) | ^(please |just )?(disregard|ignore( me| this)?)$
        (entirely|all|totally|completely|purely) (my|our) (own )?(doing|fault|mistake|bad)
        (all|fully|completely|totally) (answered|understood|explained) | nothing (more |else )?to add
        (was|is) (a|my) misunderstanding | (covers|addresses) (everything|my questions?|it all)
        no (action|change|fix) (is )?(needed|required|necessary)
        (resolve[sd]|answer(s|ed)|addresse[sd]|settle[sd]|clear(s|ed)) (all )?(my|our) (concerns?|confusion|quer(y
        ies)|doubts?|worr\w+)
        not (a|an|your) (\w+ )?(bug|issue|problem|fault) (in|with|of|on) (the|this) (tool|package|project|framework
        exporter|runtime|converter|code)
        nothing further | (puts?|set|sets) my mind at (rest|ease) | between (the )?(chair|keyboard) and
        there (is|was) no (discrepancy|mismatch) | (<me>) (have|got) (what|all|everything) (<me>) need\w*
        not think there is anything (left|more|else|to) | not (a|an) \w+ (problem|issue|bug)$
    """,
    Cue.UNDERSTANDS: r"""
        (all|everything|exactly|just|precisely|is what|is the \w+) (what |that |the \w+ )?(<me>) (needed|need to know
        wanted|(was|were) (looking for|hoping for|after|missing|asking))
        (understand|understood|get it|clear|makes? (\w+ )?sense) .. now
        now .. (understand|get it|clear|makes? (\w+ )?sense) | crystal clear | explains (everything|it all)
    """,
    Cue.WHOLE: r"""
        (<solve>) (it|this|that|everything|(the|my|our) (problem|issue|bug))( for (me|us))?$
        (problem|issue|bug) .. (<solved>|gone)$ | ^(<solved>)($| by| with| in) | the trick | figured
        (that|this|one) (did|was) it | ^(that|this) work(s|ed)$
        no longer an? (issue|problem)
    """,
    Cue.DELIVERY: r"""
        upgrad\w+ | updat\w+ | (re)?install\w* | pip | pull | download\w* | get it | pick it up | releases? | <build>
        wheels? | re-?open | ^with a test
    """,
    Cue.SUCCEEDS: r"""
        work(s|ed|ing)?(?! (on (it|a|this)|around|with you)) | match(es|ed|ing)? | agree[sd]?(?! with you) | lines? up
        lined up | succe(eds?|eded|ss\w*) | pass(es|ed)(?! (the|a|an|it|in|\[)) | pass$ | pass (now|again)
        converge[sd]? | converging | validates | finishe[sd] | complete[sd]
        (?<!you )(?!looks? \w+ (to me|for my))(?!(?<=that )is|(?<=this )is|(?<=which )is)(is|are|looks?|stays?|stayed
        remains?|comes? out|came out|runs?|ran|been|became|becomes?|holds?|seems?) (\w+ly |now |all |both |rock[ ]
        back to )*(<sound>)
        (run|ran|load|export|build|built|compil|train|convert|install|import|start|render|pars|behav|play|stream
        detect|go|went|c[oa]me)\w* .. (<well>|through|to (the end|completion)|end to end|without)
        (exports|builds|compiles|loads|converts|installs|imports|runs|trains|starts|boots) (and|now|again)
        (and|it|now) (exports|builds|compiles|loads|converts|installs|imports|runs|trains|starts)
        (is|are|been) (\w+ly |now )?(running|training|serving|humming|flying|decreasing|going down|live) | in production
        (get|gets|got|getting|gives?|gave|produces?|returns?|have|see) .. (correct|right|expected|identical|proper
        sensible|matching|same (results?|outputs?|numbers|values|scores?|accuracy|\w+) as (pytorch|torch
        the (original|paper)))
        (diff\w*|error|gap|delta) .. (\d(\.\d+)?e-0?([5-9]|1\d)|0\.0000\d*|0$|zero|negligible)
        within (tolerance|rounding|noise|\S+ of) | bit[- ](for[- ]bit|exact|identical)
        back (up |down )?(to|at) (\d|the|what|where)\S*
        (<me>) (can|could|am able to|are able to|was able to|managed to) (now |finally )?(export|run|train|load|build
        convert|import|install|use|get)
        where (they|it) (should be|belongs?) | (are|is) (detected|found|picked up|recogni[sz]ed)
        (reach|hit)\w* the (paper|reported|published)\S* | (<solved>) now
        (?<!i )(?<!we )(?<!have )(?<= )(fixed|solved|resolved) (the|my|our) \w+
        (tests?|cases?|checks?|all|they|both) pass | (is|are|was) (\w+ )?(load|loaded|used|respected|honou?red)
        (<sound>) (results?|outputs?|predictions?|values|numbers|scores|boxes|masks|shapes?|images?)
        ^(all )?(<sound>) (after|with|once)
        (same|identical) (results?|outputs?|numbers|values|scores?) (as(?! <earlier>)|on both|in both|from both)
        no (visible )?difference between | (done|finished|through) in \d\S* | (down|up) to \d\S*(?! (in|out of|per) )
        (much|way|\d+x|times) faster | real[- ]?time | (went|gone) live | (<me>) (have )?(shipped|deployed)
        (decreases|goes down|comes down|learns|is learning|behaves|flat-?lines?|levels? off|fits)(?! (not|to zero))
        (is|are) (all )?there$ | (ran|run|running|up|going) (for )?(\w+ ){1,2}(days|weeks|hours|nights?)
        \w+ (runs|loads|builds|exports|compiles|imports|installs|converts|trains|starts|boots|renders|plays|parses
        go through)$
        first try | (prints?|returns?|reports?|says) (true|ok|pass\w*|success\w*)
        (sounds?|looks?|behaves?) (just |exactly )?(like|the same as) (the )?(pytorch|torch|original|reference)
        (boxes|detections|masks|outputs|results|numbers|accuracy|speed) .. (is|are) back | on par | (recovered|restored)
        (<me>) (have|got) (my|our|a working|a valid|an?) .. (file|engine|model|export|build)
        getting (the )?(correct|right|expected|good|same as)\w* | (negligible|tiny) (diff\w*|error)
        (?!install|set|resolv|configur)\w+(s|ed|ing|t) (it |them |everything )?(properly|correctly|cleanly
        successfully|smoothly|perfectly|flawlessly|normally|nicely|as expected|as intended)
        (returns?|gives?|prints?|produces?|is|are|does) (exactly|precisely|just) (what|the same|as|like|where)
        within .. (points?|percent|\d\S*) of | same as (your|the (paper|readme|table|reference)|pytorch|torch)
        (brought|took|got|cut|cuts|brings) .. (down |up )?to \d\S*
        (is|are) (now )?(printing|showing|producing|returning|detecting|generating) (?!the same|only|no)\w+s
        (gives?|gets?|get|is|are) the same (\w+ )?as (yours|your|pytorch|torch|the (paper|reference|original))
        (is|are) (coherent|readable|legible|intact)
        (results?|outputs?) (is |are )?(the )?same (as|with) (?!<earlier>)\w+ | indistinguishable
        (can not|could not) tell .. apart | (got|get|have) (the \w+|what) (<me>) (wanted|needed|expected)
        (just |exactly )?as (accurate|good|fast|sharp) as
    """,
    Cue.ABSENT: r"""
        (no|zero|without|not (a single|one|any)|free of) .. (<problem>|<symptom>|hitch|hiccups?)
        (not|never) (<symptom>|grown|grow)
        (?<!boxes )(?<!detections )(?<!files )(?<!file )(?<!outputs )(?<!weights )(?<!labels )((is|are) (\w+ly |all[ ]
        now )?gone|went away|disappeared|vanished)
        (removed|stopped|cleared|killed|eliminated|got rid of|ended) the \w+ (completely|entirely|for good|altogether)
        (<problem>|<symptom>) (is|are) not there | (could|can) not find (any|one)$
        (did|do|have|has|can) not (get|see|seen|hit|had|have|got|notice|measure) (a|one|any) .. (<problem>|<symptom>
        <bad>)
        without (a|one) (<bad>) \w+ | no (stray|leftover|extra|duplicate|spurious|ghost|missing) \w+
    """,
    Cue.CHANGED: r"""
        now | finally | again | since | after(wards)? | this time | at last | in the end | once (<me>) | that way | then
        with (that|this|it|those|these|your|the (fix|patch|change|new|latest|flag|branch|nightly|\w+ \w+ed))
        (as|like) you (said|suggested)
        (upgrad|updat|downgrad|reinstall|switch|swapp|chang|remov|add|replac|pinn|mov|delet|disabl|enabl|appli|apply
        follow|pull|bump|dropp|patch|re-?export|retrain|regenerat|clear|renam|correct|lower|reduc|increas|wrapp
        convert|cast)(ed|ing)
        rebuil(t|ding) | setting | (<me>) (set|put|did|used|went with|took|made) | ended up | went with
        on (the )?(latest|new|nightly)
        (retest|re-?ran|reran|tested|verified|checked|installed|tried|used|passing|using|fixing|turned (on|off)
        took out|rewrote|split|built|went in|got rid)\w*
        ^(pinned|set|did|put|ran) | just ran | already | yesterday | today | this morning | overnight
        last (night|week) | (with|on) (<version>|ref0|\[code\]|\[quote\])
        ^(and |so |just |then )?(i |we |have |just )*(?!need|start|expect|want|notic|attach)\w{3,}ed (the|my|our|it
        that|to|with|a|an|all|both|\[code\])
        (do|did) (as|what) you | instead of \d
        ^(and |i |we )?(took|rewrote|threw|gave|made|got|went|left|kept|ran|cut) | re\w+ed
        with (\S+ ){1,3}(applied|installed|enabled|set|in place)
    """,
    Cue.NOW: r"now | finally | ever since",
    Cue.MEASURES: r"""
        \d[\d.,]* ?(%|ms|s|secs?|seconds?|mins?|minutes?|fps|[kmg]i?b|x|tok\w*|it/s|img/s|map|db|epochs?)
        \d(\.\d+)?e-\d+ | (get|getting|got) 0?\.\d+
        (map|iou|dice|accuracy|acc|loss|ap|f1|psnr|wer|recall|diff\w*|latency|score|epoch)\S* .. \d[\d.]*
        \d[\d.]* (against|vs|versus) \d[\d.]*
    """,
    Cue.OWNS: r"""
        (my|our) (own )?(bad|fault|mistake|oversight|typo|misunderstanding|stupidity) | mea culpa
        (on|at) (my|our) (end|side|part) | (that|this)( one)? is on me
        (<me>) (had |have |just |simply |\w+ly )*(forg[eo]t\w*|missed|overlooked|misread|misunderstood|misspel\w+
        mistyped|mixed up|messed up|confused)(?! to (mention|say|add that|attach|include|reply))
        (<me>) (was|were|had) .. (wrong|old|stale|twice|outdated) | (<me>) (was|were) (\w+ing)
        (<me>) (had )?never \w+ed | accidentally | by (mistake|accident)
        (silly|stupid|dumb|rookie|embarrassing) (me|mistake|error|typo) | i am (an idiot|dumb|stupid|blind) | facepalm
        🤦 | d'?oh | embarrass\w+ | turn(s|ed) out | never ?mind | nvm | (please )?(ignore|disregard) (this|me)
        found (it|my \w+|the (cause|culprit|reason|problem|bug|issue)) | was the (culprit|cause|problem|issue)
        (was|is|were) (a |an )?(\w+ )?(in|with) (my|our)(?! (report|post|issue|description))
        (it|problem|issue) was (just |only )?(my|our|me|a typo) | sorry for (the noise|wasting|bothering|the trouble)
        self-inflicted
        ^(just |had |simply )*forg[eo]t(?! (that|it|this)$)(?! to (mention|say|add that|attach|include|reply))
        see myself out | pretend | ugh | (my|our) \w+ (\w+ )?(was|were|had)
        (<me>) did not (realize|realise|notice|know) | should have (read|checked|known|looked)
        (hang|hides?) (my )?(head|face) | shame | wast\w+ your time | all along | the whole time | (on|blame) me$
        not your | my (stupid|silly|dumb) | (<me>) (was|were) not \w+ing | (<me>) had (the|a|an|two) | my doing
        (was|were) (in|using|pointing|set to) .. (wrong|old) | (was|were) (a|an|some) .. in (my|our)
        ^(argh|aargh|duh|lol|sigh|welp)$ | (my|our) (own )?bug | 🙈 | 😳 | (feel\w*|so|how) (silly|stupid|dumb)
        ^(finally |i )*found$
        ^(just |simply )?(the )?wrong (\w+ )?(env\w*|venv|virtualenv|path|folder|directory|checkpoint|weights|config
        version|branch)
    """,
    Cue.AGREES: r"""
        you (are|were) (\w+ly )?(right|correct) | right you are
        good (catch|call|eye|spot) | indeed | exactly$ | makes? (\w+ )?sense | (that|this) explains
        got it$ | understood | i see$ | i understand | (is|as) (expected|by design|intended) | confirmed | wow
        magic\w* | phew | ^a+h+a?( yes| ok\w*| right)?$ | of course | you rock | (the|my) (best|man|savio?ur)
        (good|nice|great) (find|tip|diagnosis) | ^(yes|yep|yup|yeah)$ | can confirm | beautiful
        (thanks?|thank you|thx) .. for .. (explain\w*|explanation|clarif\w+|answer)
        ^(brilliant|amazing|fantastic|incredible|superb)$ | never would have | would never have
        ^(great|awesome|excellent|nice) (tool|library|project|work|stuff|support)$
    """,
    Cue.CHEERS: r"""
        bingo | spot on | nailed it | that was it | ^that is it$ | that is the one | you called it | life ?saver
        saved (my|me) | made my (day|week) | there we go | wizard | genius | legend | hero | yay | hooray | woo+(hoo)?
        voil[aà] | night and day | just like that | owe you | ^(and )?there (it|they|he|she) (is|are)$ | more like it
        at last
        a (beer|coffee) | 🎉 | 🥳
    """,
    Cue.CONTENT: r"""
        good enough | (fine|ok|okay|enough|acceptable|sufficient|works|good) (for|by|with) (me|us|my|our)
        can live with | (happy|satisfied|content|i am fine|we are fine) with | (that|this|it) will do
        (suits|covers|meets|serves|fits) (me|us|my|our) | all (<me>) need | (<me>) (am|are) (happy|fine|good|satisfied)$
        do not mind | (sticking|stick|staying|going) with (that|this|it) | (is|are) (\w+ly )?acceptable
        (i will|we will) take it | no complaints | plenty (for|fast|good) | (fast|close|accurate) enough
        (not|no) need (to|for) (spend|fix|keep|change|bother|a fix|anything|more|further)
        (<me>) (do not|no longer) need (a fix|anything|more) | (is|are) (not a|no) (problem|concern|issue) for
        fair trade\S* | (small|fair) price | (does|do) what (<me>) (need|want) | does not (matter|bother)
        (i will|we will) (keep|stay with|stick with|go with) | i can work with
        (fine|good|acceptable|decent|reasonable|workable) (solution|workaround|compromise|trade-?off)
        (<me>) can afford | (is|are) negligible | (that|this|which) is (fine|ok|okay)$ | shipping with
        (happy|fine|ok) to leave it
    """,
    Cue.CLOSES: r"""
        (can|may|could|to|please|will|just) (be )?close[d]? | closing | ^close (this|it)
        (mark\w*|consider) .. (<solved>|closed|done) | done with this | (this|it) can go$
        (good|ok|okay|fine|safe|free|ready|happy) to close | close (please|pls|it|this)
    """,
    Cue.THANKS: r"""
        thank\w* | thx | thanx | tnx | ty | tysm | cheers | appreciate\w* | grateful | kudos | 🙏 | 🎉 | 👍 | ^ta$
        merci | gracias | danke | obrigad[oa] | much obliged
    """,
    Cue.APOLOGISES: r"sorry | apolog\w+",
    Cue.FIX: r"""
        <fix> | fixed | fixing | resolve[sd] | solve[sd] | addresse[sd] | correct(s|ed) | patched | repair(s|ed)
        implement(s|ed) | t(akes|ook) care of | plug(s|ged) | closes | squashed | dealt with | handled | (is|are) done
        restore[sd] | revert(s|ed) the (change|commit) that | no longer
    """,
    Cue.SHIPPED: r"""
        (?<!being )(?<!getting )(?<!gets )(?<!the )(merged|landed|released|shipped|published|tagged|backported
        cherry-picked|committed)
        rolled out | deployed | (went|gone|made it|got) (in|into|out)(?! of)
        (is|are) (now |already )?(out(?! of)|live|available|in$) | (pushed|cut|uploaded) ... (?!ref0)(<build>|release)
        (is|are|been) (now |already |also )?(available |included |up )?(in|on|part of|since|from) (the |release[ ]
        version )?(?!ref0)(<build>)
        (?!ref0)(<build>) .. (contains?|includes?|has|have|carries|brings|comes with|fixes|resolves|addresses|corrects)
        (as of|since|starting (with|from|in)) (release |version )?<version>
        (is|are) (now )?(available|supported) (in|on|from|since) | (hit|reached) (main|master|pypi)
        in the release notes | release .. (contains?|includes?|has|fixes)
    """,
    Cue.FIXED_IN: r"""
        (fixed|resolved|solved|addressed|corrected|patched|repaired|done|closed|handled) .. (in
        by|via|with|on|as of|since|from|starting) .. (<build>)
        (<it>) (has|have) (now |already |since )?been (fixed|patched|corrected) | (<it>) (is|was) (now |already )fixed
        (<it>) is fixed now | ^fixed( now)?$ | (merged|landed) (in|as|via|with) ref0
        (published|available|supported|included) (starting (with|from|in)|as of|since) .. <version>
        (<me>) (have )?(just )?(merged|landed) ref0 | ships? .. since <version>
        (support( for( \S+){1,4})?|this|feature) (<be>) (added|implemented) (in|by|with) .. (<build>)
        (is|are) (now )?supported (as of|since|starting \w+) .. (<build>)
    """,
}
