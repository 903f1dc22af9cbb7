"""What speaks for and against one fact replacing another. To add a clue, add a line and run `evaluate_changes --fit`."""

from memories.text.facts import Fact, subjects_of
from memories.text.facts.reading import Terms
from memories.text.facts.vocabulary import MANY_OBJECTS, PEOPLE, SINGLE

# The grounds on which a pair is looked at, with the words that the review queue shows for each.
GROUNDS = {
    "attribute_differs": "They give different values for something of which there is one at a time.",
    "attribute_ended": "The newer says that what the older describes has ended.",
    "ended": "The newer says that what the older describes has ended.",
    "denied": "The newer denies what the older says.",
    "resumed": "The newer says what the older denies.",
    "value_differs": "They give a different number, date or name for the same thing.",
    "word_differs": "They say different things of the same subject.",
    "announced": "The newer announces a change on the same subject.",
}
_HOME_WORDS = frozenset(["home", "address", "flat", "hous", "place", "job", "employ", "car", "name", "major", "titl"])


def _share(part: Terms, whole: Terms) -> float:
    return len(part & whole) / len(part) if part else 0.0


def _all_values(fact: Fact) -> Terms:
    return frozenset().union(*fact.values.values())


def _same_owner(old: Fact, new: Fact) -> bool:
    ours, theirs = old.subject - _HOME_WORDS, new.subject - _HOME_WORDS
    return ours == theirs or (
        bool(ours and theirs) and (ours < theirs or theirs < ours) and not (ours ^ theirs) & PEOPLE
    )


def _about_others(old: Fact, new: Fact) -> bool:
    """Whether one is about a person or thing that the other has nothing to do with."""
    for one, other in ((old, new), (new, old)):
        if (one.subject & PEOPLE) - other.mentioned and not (one.subject - PEOPLE) & other.subject - SINGLE:
            return True
        is_unmentioned = one.subject and one.subject.isdisjoint(other.mentioned)
        is_akin = subjects_of(one.subject) & subjects_of(other.mentioned)
        if is_unmentioned and not is_akin and one.attributes and other.attributes and not _same_owner(old, new):
            return True
    return False


def clues(old: Fact, new: Fact) -> dict[str, float]:
    """Empty where there is no ground for thinking that `new` replaces `old`."""
    shared = old.mentioned & new.mentioned
    attributes = old.attributes.keys() & new.attributes.keys()
    ends = new.ended_attributes | ({"occupation"} if "employer" in new.ended_attributes else set())
    akin = subjects_of(old.mentioned) & subjects_of(new.mentioned) if new.is_cued else frozenset()
    if not (shared or attributes or akin or ends) or _about_others(old, new):
        return {}
    same_owner = _same_owner(old, new)
    differing = {name for name in attributes if not _is_same_value(old.attributes[name], new.attributes[name])}
    old_values, new_values = _all_values(old), _all_values(new)
    kinds = {
        kind
        for kind in old.values.keys() & new.values.keys()
        if old.values[kind] - new.terms and new.values[kind] - old.terms
    }
    old_frame, new_frame = old.terms - old_values, new.mentioned - new_values
    kept, echoed = _share(old_frame, new.mentioned), _share(new_frame, old.mentioned)
    only_old, only_new = old.terms - new.mentioned, new.terms - old.mentioned
    same_subject = bool(old.subject) and old.subject == new.subject
    subject_named = max(_share(old.subject, new.mentioned), _share(new.subject, old.mentioned))
    same_verb = bool(old.verb) and old.verb == new.verb
    ended, denied = _share(new.ended, old.terms - old.ended), _share(new.denied, old.terms)
    cue = new.changes or new.hints
    grounds = {
        "attribute_differs": bool(differing) and same_owner,
        "attribute_ended": same_owner and not ends.isdisjoint(old.attributes),
        "ended": ended > 0.3 or (ended > 0 and _share(old.terms, new.ended) >= 0.5),
        "denied": denied >= 0.5,
        "resumed": _share(old.denied | old.ended, new.terms - new.ended) >= 0.5,
        "value_differs": bool(kinds) and bool(old_frame & new_frame or same_subject) and max(kept, echoed) >= 0.5,
        "word_differs": bool(only_old and only_new)
        and same_verb
        and (same_subject or (same_owner and min(kept, echoed) >= 0.5)),
        "announced": new.is_cued
        and bool(only_new or new.ended)
        and (
            subject_named == 1
            or (same_owner and bool(akin) and (new.changes or len(new.mentioned) <= 6))
            or _share(old.terms, new.mentioned) >= 0.4
            or _share(new.mentioned, old.terms) >= 0.4
            or (new.changes and len(shared) >= 2)
        ),
    }
    if not any(grounds.values()):
        return {}
    is_swap = grounds["value_differs"] or grounds["word_differs"]
    is_single = not SINGLE.isdisjoint(shared & (old.subject | new.subject))
    found = grounds | {
        "bias": True,
        "attribute_same": bool(attributes - differing) and not differing,
        "ended_share": ended,
        "ended_whole": ended == 1,
        "ended_covers": _share(old.terms - old.subject, new.ended),
        "ended_else": bool(new.ended) and not ended,
        "denied_whole": denied == 1,
        "amount_differs": grounds["value_differs"] and bool(kinds - {"name"}),
        "two_kinds_differ": len(kinds) > 1 and not cue,
        "value_kept": bool(old_values) and old_values <= new.terms,
        "value_unanswered": bool(old_values) and not new_values and not new.ended,
        "same_frame": is_swap and old_frame == new_frame,
        "frame_kept": kept,
        "frame_echoed": echoed,
        "frames_part": bool(kinds) and bool(old_frame - new.mentioned) and bool(new_frame - old.mentioned),
        "narrower": is_swap and not cue and bool(new_frame - old.mentioned) and bool(kinds),
        "same_subject": same_subject,
        "subject_named": subject_named == 1,
        "subjects_part": bool(old.subject - new.mentioned and new.subject - old.mentioned),
        "subject_narrower": bool(old.subject & new.subject) and old.subject != new.subject,
        "subject_unnamed": not same_owner and subject_named == 0,
        "single": is_single and (is_swap or cue) and subject_named == 1,
        "many": not cue and not new.ended and not new.denied and not MANY_OBJECTS.isdisjoint({new.verb, old.verb}),
        "akin": bool(akin),
        "nothing_new": not only_new and not new.ended and not new.denied and not old.denied,
        "nothing_lost": not only_old and not ended and not denied and not old.denied,
        "changes": new.changes,
        "hints": new.hints,
        "cued_swap": cue and is_swap,
        "adds": new.adds,
        "passing": new.is_passing,
        "long_ago": new.is_long_ago,
        "new_episode": new.is_past and not new.changes and not new.ended and not new.attributes,
        "old_episode": (old.is_past and not old.is_cued and not old.attributes) or old.is_passing or old.is_long_ago,
    }
    return {name: float(value) for name, value in found.items()}


def _is_same_value(one: Terms, other: Terms) -> bool:
    return one <= other or other <= one
