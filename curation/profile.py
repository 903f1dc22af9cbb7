"""What Recollect knows about a user: their anchors, by kind."""

from accounts.access import Scope
from memories.anchors import Anchor, anchors_of
from nlp.identity import Kind, identity_sentences

_HEADINGS = {
    Kind.NAME: "Who you are",
    Kind.HEALTH: "Health",
    Kind.FAMILY: "Family",
    Kind.WORK: "Work and study",
    Kind.HOME: "Home",
    Kind.PREFERENCE: "Preferences",
}
_OTHER = "Other things that you pinned"


def anchors_by_kind(scope: Scope) -> list[tuple[str, list[Anchor]]]:
    """Each once, under the first heading that fits. What is superseded is no longer so, unless it is pinned."""
    groups: dict[str, list[Anchor]] = {heading: [] for heading in (*_HEADINGS.values(), _OTHER)}
    for anchor in anchors_of(scope):
        if anchor.memory.superseded_by_id is None or anchor.memory.pinned:
            kinds = anchor.kinds or {kind for _, own in identity_sentences(anchor.text) for kind in own}
            groups[next((heading for kind, heading in _HEADINGS.items() if kind in kinds), _OTHER)].append(anchor)
    return [(heading, anchors) for heading, anchors in groups.items() if anchors]
