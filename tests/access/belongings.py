"""An owner's objects of every kind. Each holds a canary word, which no request of the tests ever sends."""

from dataclasses import dataclass

from django.contrib.admin.utils import NestedObjects
from django.contrib.auth.models import Group
from django.contrib.contenttypes.models import ContentType
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from accounts import invitations
from accounts.access import scope_of
from accounts.keys import create_key
from accounts.models import User, Workspace
from chat.models import Feedback, Rating
from core.ids import pk_of
from curation.models import AuditEntry, Job
from evaluation.experiments import stages
from evaluation.experiments.models import Experiment, ShadowSearch
from evaluation.labels.models import Label, Trial
from evaluation.labels.variants import Variant
from evaluation.models import ScoredQuestion
from evaluation.runs import choices
from inference.images import ImageData
from kos.images.services import save_image
from kos.tools.models import Domain, McpServer, Tool
from kos.wiki.files.services import put_file
from kos.wiki.models import Attachment
from kos.work.models import Plan, Session
from memories.models import FittedRanker, Pair
from routing.models import Trace
from tests.accounts.connecting import App

PRIVATE, SHARED = "zqprivate", "zqshared"
QUESTION = "What did I say about the lantern?"
_NOWHERE = 987_654_321


@dataclass(frozen=True)
class Belongings:
    owner: User
    private: dict  # what the addresses and bodies of `routes.py` name
    shared: dict  # the same, in a workspace that may be shared
    missing: dict  # the same, for what does not exist


def _pk(public_id):
    return pk_of(public_id.partition("_")[0], public_id)


def _workspace(api, name, canary):
    text, there = f"The lantern is kept in the {canary} shed.", {"workspace": name}
    notes = [api.save(text, anchor=True, **there), *api.save_all([f"{text} Oil it.", f"{text} Dust it."], **there)]
    first, second, third = (_pk(note["id"]) for note in notes)
    workspace = Workspace.objects.get(owner=api.user, name=name)
    Pair.objects.filter(workspace=workspace).delete()
    pairs = [
        Pair.objects.create(workspace=workspace, kind=kind, older_id=first, newer_id=newer, score=0.9)
        for kind, newer in (("duplicate", second), ("contradiction", third))
    ]
    decided = {"state": "dismissed", "state_before": "open", "decided_at": timezone.now(), "score": 0.9}
    decision = Pair.objects.create(workspace=workspace, kind="duplicate", older_id=second, newer_id=third, **decided)
    messages = [{"role": "user", "content": text}, {"role": "assistant", "content": f"Noted: {canary}."}]
    talk = api.ok("/v1/conversations", {"title": canary, "messages": messages, **there})
    message = api.get(f"/v1/conversations/{talk['id']}").json()["messages"][1]["id"]
    page = api.ok("/v1/pages", {"title": f"Lantern {name}", "content": text, "tags": [canary], **there})
    api.send("PATCH", f"/v1/pages/{page['id']}", {"content": f"{text} See [[Lantern vault]]."})
    api.ok("/v1/pages", {"title": f"Lantern {canary}", "content": "Of [[Lantern vault]], [[Lantern club]].", **there})
    thread = api.ok("/v1/threads", {"title": f"Lantern {name} {canary}", "description": text, "note": text, **there})
    image = save_image(user=api.user, picture=ImageData(canary.encode(), "png"), model=canary, workspace=name)
    put_file(scope=scope_of(api.user), workspace_id=workspace.pk, path=f"{canary}/lantern.png", content=canary.encode())
    api.save(f"To light the lantern, fetch {canary} oil.", type="procedure", **there)
    listed = api.save(f"On my shopping list: {canary} wicks", metadata={"profile": "list"}, anchor=False, **there)
    return {
        "workspace": f"owner/{name}",
        "workspace_id": api.get(f"/v1/workspaces/{name}").json()["id"],
        "memory": notes[0]["id"],
        "fact": f"{notes[0]['id']}-0-{len(text)}",
        "list_item": f"{listed['id']}-21-{len(listed['content'])}",
        "message": message,
        "conversation": talk["id"],
        "page": page["id"],
        "title": page["title"],
        "thread": thread["id"],
        "note": thread["notes"][0]["id"],
        "image": image.public_id,
        "file": Attachment.objects.get(workspace=workspace).public_id,
        "accounts_workspace": workspace.pk,
        "memories_memory": first,
        "memories_conversation": _pk(talk["id"]),
        "curation_duplicate": pairs[0].pk,
        "curation_contradiction": pairs[1].pk,
        "curation_decision": decision.pk,
        "wiki_page": _pk(page["memory"]),
        "work_thread": _pk(thread["id"]),
    }


def _personal(api, private):
    """What is in no workspace, and so is never shared."""
    user = api.user
    plan = api.ok("/v1/plans", {"items": [{"text": f"Mend the {PRIVATE} lantern", "time": "00:00"}]})
    api.ok("/v1/calendar", {})
    api.ok("/v1/kos/session", {"focus": f"Polishing {PRIVATE}"})
    api.ok("/v1/tools/memory_search", {"arguments": {"query": f"lantern {PRIVATE}"}})
    call = api.ok("/v1/tools/memory_forget", {"arguments": {"ids": [private["memory"]]}})
    assert call["status"] == "waiting"
    upload = {"file": SimpleUploadedFile(f"{PRIVATE}.md", PRIVATE.encode())}
    api.run("search", query=f"Is the lantern {PRIVATE}?")
    trace = Trace.objects.latest("pk")
    Feedback.objects.create(user=user, message_id=_pk(private["message"]), helpful=True)
    Rating.objects.create(user=user, conversation_id=private["memories_conversation"], rating=4)
    return {
        "plan": plan["id"],
        "item": plan["items"][0]["id"],
        "request": api.ok("/v1/requests", {"name": "lamps", "text": f"List my {PRIVATE} lanterns"})["name"],
        "call": call["id"],
        "import": api.client.post("/v1/imports", upload).json()["id"],
        "offer": api.ok("/v1/forget", {"workspace": "vault"})["token"],
        "accounts_user": user.pk,
        "accounts_apikey": create_key(user=user, name=PRIVATE)[0].pk,
        "connection": App(client_name=PRIVATE).connect(user).connection.pk,
        "tools_toolcall": _pk(call["id"]),
        "routing_trace": trace.pk,
        "work_plan": Plan.objects.get(user=user).pk,
        "work_session": Session.objects.get(user=user).pk,
        "labels_label": Label.objects.create(trace=trace, memory_id=private["memories_memory"], relevant=True).pk,
        "labels_trial": Trial.objects.create(kind="replay", status="done", outcome=PRIVATE, by=user).pk,
        "curation_auditentry": AuditEntry.objects.create(
            actor_number=user.pk, action="edit", ids=[PRIVATE], count=1, owners=[user.pk]
        ).pk,
    }


def _of_the_instance(trace, memory):
    operator = User.objects.create_superuser("operator")
    run = choices.record(kind="routing", dataset="few", choices=[choices.Choice("Hi", {"level": "1"}, {"level": "1"})])
    experiment = stages.save_draft(
        experiment=Experiment(name="Keywords"), control=Variant(), treatment=Variant(strategy="keyword")
    )
    figures = {f"{arm}_{name}": 2 for arm in ("control", "treatment") for name in ("level", "ms")}
    ShadowSearch.objects.create(experiment=experiment, trace_id=trace, control=[memory], treatment=[], **figures)
    return {
        "auth_group": Group.objects.create(name="Readers").pk,
        "accounts_invitation": invitations.invite(by=operator)[0].pk,
        "tools_mcpserver": McpServer.objects.create(name="files", command=PRIVATE, enabled=False).pk,
        "tools_tool": Tool.objects.get(name="web_search").pk,
        "tools_domain": Domain.objects.create(name="boats", description="Boats.", prompt="You know boats.").pk,
        "memories_fittedranker": FittedRanker.objects.create(encoder="other", fitted_on="few", weights={}).pk,
        "curation_job": Job.objects.latest("pk").pk,
        "evaluation_run": run.pk,
        "evaluation_scoredquestion": ScoredQuestion.objects.get(run=run).pk,
        "experiments_experiment": experiment.pk,
    }


def _like(name, real):
    if isinstance(real, int):
        return _NOWHERE
    special = {"workspace": "owner/attic", "title": "Lantern attic", "image": "img_" + "0" * 12, "offer": "x" * 22}
    return special.get(name) or f"{real.partition('_')[0]}_zzzzz"


def make_belongings(api):
    User.objects.create_user("guest")
    private, shared = _workspace(api, "vault", PRIVATE), _workspace(api, "club", SHARED)
    api.ok("/v1/workspaces/club/shares", {"user": "guest"})
    personal = _personal(api, private)
    personal |= _of_the_instance(personal["routing_trace"], private["memories_memory"])
    missing = {name: _like(name, real) for name, real in (private | personal).items()}
    fixed = {"today": timezone.localdate().isoformat(), "type": ContentType.objects.get_for_model(Workspace).pk}
    fixed["authorization"] = App().query()
    return Belongings(api.user, private | personal | fixed, shared | personal | fixed, missing | fixed)


def rows_under(owner):
    """Every row that would go with the owner, and so whatever anyone adds to their things too."""
    collector = NestedObjects("default")
    collector.collect([owner])
    rows = (row for rows in collector.model_objs.values() for row in rows)
    return {(row._meta.label, repr([getattr(row, f.attname) for f in row._meta.concrete_fields])) for row in rows}
