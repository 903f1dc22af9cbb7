"""Actions on selected memories. Those with a choice to make show a page first."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.admin import scope_for
from curation import merge, moves, review, services
from curation.admin.base import ReadingAdmin, with_refusals
from curation.forms import ContentForm
from memories.models import Memory
from routing.formatting import counted


def _chosen_number(request: HttpRequest, name: str) -> int:
    given = request.POST.get(name, "")
    return int(given) if given.isdecimal() and len(given) < 19 else 0


class BulkActions(ReadingAdmin):
    @admin.action(description="Pin")
    def pin(self, request: HttpRequest, memories: QuerySet[Memory]) -> None:
        count = services.set_pinned(scope=scope_for(request), memories=memories, pinned=True)
        self.message_user(request, f"Pinned {counted(count, 'memory')}.")

    @admin.action(description="Unpin")
    def unpin(self, request: HttpRequest, memories: QuerySet[Memory]) -> None:
        count = services.set_pinned(scope=scope_for(request), memories=memories, pinned=False)
        self.message_user(request, f"Unpinned {counted(count, 'memory')}.")

    @admin.action(description="Move…")
    @with_refusals
    def move(self, request: HttpRequest, memories: QuerySet[Memory]) -> HttpResponse | None:
        scope = scope_for(request)
        if not request.POST.get("post"):
            memory_ids, conversation_ids = moves.all_that_moves_with(memories)
            counts = {"count": len(memory_ids), "conversations": len(conversation_ids)}
            return self.page(request, "move", "Move", workspaces=moves.destinations(scope), **counts)
        planned = moves.plan_move(scope=scope, memories=memories, destination=request.POST.get("destination", ""))
        if planned.agreement not in ("", request.POST.get("agreed")):
            return self.page(request, "move", "Move", move=planned)
        count = moves.move(scope=scope, memories=memories, planned=planned)
        self.message_user(request, f"Moved {counted(count, 'memory')}.")
        return None

    @admin.action(description="Merge…")
    @with_refusals
    def merge(self, request: HttpRequest, memories: QuerySet[Memory]) -> HttpResponse:
        scope = scope_for(request)
        chosen = services.alike(scope, memories, "merge")
        sent = request.POST if request.POST.get("post") else None
        form = ContentForm(sent, initial={"content": merge.proposed_text(chosen)})
        from_queue = request.POST.get("from_queue")
        if not form.is_valid():
            self.note_reading(request, chosen)
            return self.page(request, "merge", "Merge", memories=chosen, form=form, from_queue=from_queue)
        kept = merge.merge(scope=scope, memories=memories, content=form.cleaned_data["content"])
        self.message_user(request, f"Merged {len(chosen)} memories into {kept.public_id}.")
        if from_queue:
            return redirect("admin:curation_duplicate_changelist")
        return redirect("admin:memories_memory_change", kept.pk)

    @admin.action(description="Supersede…")
    @with_refusals
    def supersede(self, request: HttpRequest, memories: QuerySet[Memory]) -> HttpResponse | None:
        scope = scope_for(request)
        if not request.POST.get("post"):
            chosen = services.alike(scope, memories, "supersede")
            self.note_reading(request, chosen)
            return self.page(request, "supersede", "Supersede", memories=chosen)
        count = review.supersede(scope=scope, memories=memories, current=_chosen_number(request, "current"))
        self.message_user(request, f"Superseded {counted(count, 'memory')}.")
        return None

    @admin.action(description="Make current again")
    def restore(self, request: HttpRequest, memories: QuerySet[Memory]) -> None:
        count = review.restore(scope=scope_for(request), memories=memories)
        self.message_user(request, f"Made {counted(count, 'memory')} current again.")
