"""An imported note may be a new version of one that is stored. Nothing is replaced: the two are linked."""

from collections import defaultdict
from collections.abc import Container, Sequence

from memories.changes.detect import DOCUMENT_PREFIX
from memories.ids import is_unique_id
from memories.models import Correction, Memory, Pair
from memories.versions import UNVERSIONED, link_versions
from nlp.terms import query_terms
from transfer.importer.progress import Tally

_NEW_VERSION = "Some notes had changed. Their earlier texts are kept as earlier versions."
_BOTH_KEPT = "A file had the name of a note that says something else. Both were kept."
_TO_REVIEW = "Some notes differ from what was corrected here. Both are kept, and wait under My memory, To review."


def is_file(external_id: str | None) -> bool:
    return (external_id or "").startswith(DOCUMENT_PREFIX)


def _is_version_of(stored: Memory, imported: Memory) -> bool:
    """Many files are called notes.txt, so one must also keep two thirds of the words, as a third of its own."""
    if not is_file(imported.external_id):
        return True
    old, new = set(query_terms(stored.content)), set(query_terms(imported.content))
    return 3 * len(old & new) >= max(2 * len(old), len(new), 1)


def _latest(namesakes: Sequence[Memory]) -> list[Memory]:
    """Those without a later version, newest first."""
    pks = {each.pk for each in namesakes}
    return [each for each in reversed(namesakes) if each.superseded_by_id not in pks]


def link_to_stored(imported: Sequence[Memory], brought_back: Container[int], tally: Tally) -> None:
    """For new notes of one workspace, under its lock. An id such as "1" is any file's, so it links nothing."""
    named = [each for each in imported if is_file(each.external_id) or is_unique_id(each.external_id)]
    if not named:
        return
    notes = Memory.objects.filter(
        workspace=named[0].workspace_id, external_id__in={each.external_id for each in named}, conversation=None
    ).exclude(type__in=UNVERSIONED)
    namesakes: dict[str | None, list[Memory]] = defaultdict(list)
    for each in notes.filter(pk__lt=imported[0].pk).order_by("pk"):
        namesakes[each.external_id].append(each)
    corrected = set(Correction.objects.filter(memory__in=notes).values_list("memory", flat=True))
    for note in named:
        others = namesakes[note.external_id]
        stored = next((each for each in _latest(others) if _is_version_of(each, note)), None)
        if stored is None:
            tally.warnings += [_BOTH_KEPT] if others else []
        elif stored.pk in corrected or note.pk in brought_back:
            Pair.objects.create(
                workspace_id=note.workspace_id,
                kind=Pair.Kind.CONTRADICTION,
                older=stored,
                newer=note,
                score=0.5,
                reason="An import brought another text for this note.",
            )
            tally.warnings.append(_TO_REVIEW)
        else:
            link_versions([(stored, note)])
            tally.warnings.append(_NEW_VERSION)
        others.append(note)
