"""What speaks for and against one fact replacing another. After adding a clue, run `evaluate_changes --fit`."""

from nlp.facts import Fact, subjects_of
from nlp.facts.parser import Terms
from nlp.facts.vocabulary import MANY_OBJECTS, PEOPLE, REGIONS, SINGLE
from nlp.terms import query_terms

# The grounds on which a pair is looked at, with the words that the review queue shows for each.
GROUNDS = {
    "attribute_differs": "They give different values for something of which there is one at a time.",
    "attribute_ended": "The newer says that what the older describes has ended.",
    "ended": "The newer says that what the older describes has ended.",
    "denied": "The newer denies what the older says.",
    "resumed": "The newer says what the older denies.",
    "value_differs": "They give a different number, date or name for the same thing.",
    "word_differs": "They say different things of the same subject.",
    "kind_differs": "The newer names another of the same kind.",
    "announced": "The newer announces a change on the same subject.",
}
_BRIEF = 7  # terms; in a longer clause, a word or two in common is chance
_NOT_OWNERS = frozenset(query_terms("home address flat house place job employer car name major title"))


def _share(part: Terms, whole: Terms) -> float:
    return len(part & whole) / len(part) if part else 0.0


def _all_values(fact: Fact) -> Terms:
    return frozenset().union(*fact.values.values())


def _names(fact: Fact) -> Terms:
    """Of the person it is about: Theo, in "my boyfriend Theo" and in "my boyfriend is Theo"."""
    is_named = fact.verb == "be" and fact.preposition in ("", "called", "named") and not fact.attributes
    return fact.subject - SINGLE | (fact.values.get("name", frozenset()) if is_named else frozenset())


def same_owner(old: Fact, new: Fact) -> bool:
    ours, theirs = old.subject - _NOT_OWNERS, new.subject - _NOT_OWNERS
    return ours == theirs or (
        bool(ours and theirs) and (ours < theirs or theirs < ours) and not (ours ^ theirs) & PEOPLE
    )


def about_others(old: Fact, new: Fact) -> bool:
    """Whether one is about a person or thing that the other has nothing to do with."""
    for one, other in ((old, new), (new, old)):
        if (one.subject & PEOPLE) - other.mentioned and not (one.terms - PEOPLE) & _names(one) & other.mentioned:
            return True
        is_unmentioned = one.subject and one.subject.isdisjoint(other.mentioned)
        is_akin = subjects_of(one.subject) & subjects_of(other.mentioned)
        if is_unmentioned and not is_akin and one.attributes and other.attributes and not same_owner(old, new):
            return True
    return False


def clues(old: Fact, new: Fact) -> dict[str, float]:
    """Empty where there is no ground for thinking that `new` replaces `old`."""
    if not old.is_standing:
        return {}
    shared = old.mentioned & new.mentioned
    attributes = old.attributes.keys() & new.attributes.keys()
    ends = new.ended_attributes | ({"occupation"} if "employer" in new.ended_attributes else set())
    akin = subjects_of(old.mentioned) & subjects_of(new.mentioned) if new.is_cued else frozenset()
    if not (shared or attributes or akin or ends or old.ended_attributes) or about_others(old, new):
        return {}
    is_same_owner = same_owner(old, new)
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
    is_brief = max(len(old.mentioned), len(new.mentioned)) <= _BRIEF
    # "Now" and "new" are everywhere in talk, and count only between statements of something definite.
    is_definite = bool(old_values or old.preposition or old.attributes) and bool(
        new_values or new.preposition or is_same_owner or subject_named == 1
    )
    is_pointed = (
        new.changes
        or bool(new.ended_attributes or (new.ended and not new.ends_loosely))
        or is_definite
        or (same_verb and is_same_owner and bool(shared))
    )
    grounds = {
        "attribute_differs": bool(differing) and is_same_owner,
        "attribute_ended": is_same_owner
        and (not ends.isdisjoint(old.attributes) or not old.ended_attributes.isdisjoint(new.attributes)),
        "ended": ended > 0.3 and _is_at_heart(new.ended, old),
        "denied": denied >= 0.5 and _is_at_heart(new.denied, old) and bool(new.denied - {new.verb, old.verb}),
        "resumed": not (old.ends_loosely or new.denied or new.ended)
        and _share(old.denied | old.ended, new.terms) > 0.6
        and _share(new.terms - new.subject, old.denied | old.ended) >= 0.3
        and is_same_owner,
        "value_differs": bool(kinds)
        and bool(old_frame & new_frame or same_subject)
        and max(kept, echoed) >= 0.5
        and (min(kept, echoed) >= 0.3 or (cue and subject_named == 1)),
        "word_differs": bool(only_old and only_new)
        and same_verb
        and (same_subject or (is_same_owner and min(kept, echoed) >= 0.5)),
        "kind_differs": is_brief
        and (is_pointed or len(new.mentioned) <= 3)
        and new.is_cued
        and bool(subjects_of(only_old) & subjects_of(only_new)),
        "announced": new.is_cued
        and bool(only_new or new.ended)
        and (is_brief or min(kept, echoed) >= 0.4)
        and is_pointed
        and (
            subject_named == 1
            or (bool(new.changes or new.ended) and bool(shared) and len(old.terms) <= 5)
            or (is_same_owner and bool(akin) and (new.changes or len(new.mentioned) <= 4))
            or min(_share(old.terms, new.mentioned), _share(new.mentioned, old.terms)) >= 0.25
            or (new.changes and len(shared) >= 2)
        ),
    }
    if not any(grounds.values()):
        return {}
    if grounds["attribute_differs"]:  # which says it already
        grounds["value_differs"] = grounds["word_differs"] = False
    is_swap = grounds["value_differs"] or grounds["word_differs"]
    is_sidelong = same_verb and old.preposition != new.preposition  # "our vet is Dr Lam", "our vet is on Mill Road"
    is_only_swap = old_frame == new_frame and old.subject == new.subject and not is_sidelong and not new.adds
    is_replaced = grounds["attribute_differs"] or grounds["attribute_ended"]
    held = frozenset().union(*old.attributes.values())
    is_single = not SINGLE.isdisjoint(shared & (old.subject | new.subject))
    found = grounds | {
        "bias": True,
        "attribute_same": bool(attributes - differing) and not differing,
        "ended_share": ended,
        "ended_whole": ended == 1,
        "ended_covers": _share(old.terms - old.subject, new.ended),
        "ended_else": bool(new.ended) and not ended,
        "ended_partly": 0 < ended < 1 and not is_replaced,
        "ended_another": bool(ended and new.ended - old.mentioned and only_old) and not is_replaced,
        "ended_loosely": new.ends_loosely and not (is_replaced or (ended == 1 and new.ended & held)),
        "ended_elsewhere": grounds["attribute_ended"] and bool(new.ended) and not ended and not new.attributes,
        "denied_partly": grounds["denied"] and denied < 1 and not is_replaced,
        "denied_once": grounds["denied"] and (new.is_past or new.is_of_today),
        "wordy": not is_brief and not is_replaced,
        "today": new.is_of_today,
        "old_today": old.is_of_today and not old.is_cued,
        "plain_attribute": grounds["attribute_differs"] and all(_is_named(each, differing) for each in (old, new)),
        "denied_whole": denied == 1,
        "amount_differs": grounds["value_differs"] and bool(kinds - {"name"}),
        "two_kinds_differ": len(kinds) > 1 and not cue,
        "value_kept": bool(old_values) and old_values <= new.terms,
        "value_unanswered": bool(old_values) and not new_values and not new.ended,
        "same_frame": is_swap and old_frame == new_frame,
        "single_swap": is_single
        and is_swap
        and same_subject
        and not is_sidelong
        and len(only_new) <= len(only_old) + 1,
        "only_attribute_differs": grounds["attribute_differs"] and is_only_swap,
        "only_amount_differs": bool(kinds) and "name" not in kinds and is_only_swap and len(old_frame) > 1,
        "cued_attribute": grounds["attribute_differs"] and cue and not (new.adds or new.is_passing or new.is_long_ago),
        "other_actor": bool(old.subject)
        and old.subject.isdisjoint(new.mentioned)
        and not is_same_owner
        and (old.verb != "be" or not old_values),
        "ended_at_times": bool(ended or denied)
        and not new.values.keys().isdisjoint(["time", "part of the day"])
        and not kinds,
        "swap_in_episode": is_swap and new.is_past and not (new.changes or new.ended),
        "region": "home" in differing
        and not new.changes
        and (old.attributes["home"] <= REGIONS) != (new.attributes["home"] <= REGIONS),
        "cued_subject": cue and subject_named == 1 and is_definite and not (new.adds or new.is_passing),
        "frame_kept": kept,
        "frame_echoed": echoed,
        "frames_part": bool(kinds) and bool(old_frame - new.mentioned) and bool(new_frame - old.mentioned),
        "narrower": is_swap and not cue and bool(new_frame - old.mentioned) and bool(kinds),
        "same_subject": same_subject,
        "subject_named": subject_named == 1,
        "subjects_part": bool(old.subject - new.mentioned and new.subject - old.mentioned),
        "subject_narrower": bool(old.subject & new.subject) and old.subject != new.subject,
        "subject_added": bool(new.subject - old.mentioned) and not (is_same_owner and attributes),
        "subject_dropped": bool(old.subject - new.mentioned) and not (is_same_owner and attributes),
        "same_preposition": bool(old.preposition)
        and old.preposition == new.preposition
        and (same_subject or same_verb),
        "other_preposition": same_verb and old.preposition != new.preposition,
        "name_differs": "name" in kinds,
        "loose_swap": is_swap
        and not (is_replaced or ended or denied or new.changes)
        and ((min(kept, echoed) < 0.5 and not is_single) or (is_sidelong and not cue)),
        "only_announced": sum(grounds.values()) == grounds["announced"] + grounds["kind_differs"],
        "only_worded": grounds["word_differs"]
        and not (is_single or kinds or differing or new.ended or old.preposition == new.preposition != ""),
        "subject_unnamed": not is_same_owner and subject_named == 0,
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


def _is_at_heart(terms: Terms, fact: Fact) -> bool:
    """Whether these are what the fact is about, rather than words that it happens to hold."""
    told = fact.terms - fact.subject - {fact.verb} or fact.terms
    named = fact.values.get("name", frozenset()).union(*fact.attributes.values())
    is_brief = len(fact.terms) <= _BRIEF
    return (
        _share(told, terms) >= 0.5
        or _share(fact.subject, terms) == 1
        or (is_brief and (fact.verb in terms or not named.isdisjoint(terms) or _share(told, terms) >= 0.3))
    )


def _is_named(fact: Fact, attributes: set[str]) -> bool:
    return any(fact.attributes[name] <= _all_values(fact) for name in attributes)


def _is_same_value(one: Terms, other: Terms) -> bool:
    return one <= other or other <= one
