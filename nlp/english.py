"""English word lists."""

STOP_WORDS = frozenset(
    """
    a about above after again against ain all also am an and any are aren as at be because been before being below
    between both but by can cannot could couldn d did didn do does doesn doing don done down during each few for from
    further had hadn has hasn have haven having he her here hers herself him himself his how i if in into is isn it
    its itself just ll m me might more most must my myself no nor not now of off on once only or other our ours
    ourselves out over own re s same shall she should shouldn so some such t than that the their theirs them
    themselves then there these they this those through to too under until up ve very was wasn we were weren what
    when where which while who whom whose why will with would wouldn you your yours yourself yourselves
    im ive id dont didnt doesnt isnt wasnt cant whats wheres whos whens hows thats
    """.split()
)

# A question asks "when did I buy", and the memory says "bought". A stemmer cannot join those.
IRREGULAR = {
    form: base
    for base, *forms in (
        entry.split("/")
        for entry in """
        become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought catch/caught
        choose/chose/chosen come/came draw/drew/drawn drink/drank/drunk drive/drove/driven eat/ate/eaten feed/fed
        feel/felt fight/fought find/found fly/flew/flown forget/forgot/forgotten freeze/froze/frozen get/got/gotten
        give/gave/given go/went/gone/goes grow/grew/grown hear/heard hide/hid/hidden hold/held keep/kept
        know/knew/known lead/led learn/learnt leave/left lend/lent lose/lost make/made mean/meant meet/met pay/paid
        ride/rode/ridden run/ran say/said see/saw/seen sell/sold send/sent shoot/shot sing/sang/sung sit/sat
        sleep/slept speak/spoke/spoken spend/spent stand/stood steal/stole/stolen swim/swam take/took/taken
        teach/taught tell/told think/thought throw/threw/thrown understand/understood wake/woke wear/wore/worn
        win/won write/wrote/written child/children man/men woman/women foot/feet tooth/teeth mouse/mice
        """.split()
    )
    for form in forms
}

NUMBERS = {
    word: number
    for number, word in enumerate(
        """
        zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
        seventeen eighteen nineteen twenty
        """.split()
    )
} | {"thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90}

MONTHS = "january february march april may june july august september october november december".split()
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
