"""The admin, as its forms use it."""

from django.contrib.auth.models import Permission
from django.urls import reverse

from memories.ids import memory_pk
from memories.models import Memory

SCRIPT = "<script>alert(1)</script><img src=//remote.example/x.png>"


def address(thing, page):
    is_list = page in ("changelist", "add")
    return reverse(f"admin:{thing._meta.app_label}_{thing._meta.model_name}_{page}", args=[] if is_list else [thing.pk])


def row(memory):
    return Memory.objects.get(pk=memory_pk(memory["id"]))


def allow(api, *codenames):
    api.user.user_permissions.add(*Permission.objects.filter(codename__in=codenames))


def act(client, action, memories, **fields):
    selected = [memory_pk(memory["id"]) for memory in memories]
    form = {"action": action, "_selected_action": selected, **fields}
    return client.post(address(Memory, "changelist"), form, follow=True)


def found(client, **query):
    listing = client.get(address(Memory, "changelist"), query).context["cl"]
    return [Memory.objects.get(pk=memory.pk).content for memory in listing.result_list]


def edit(client, memory, **changes):
    form = {
        "content": memory.content.replace("\n", "\r\n"),  # as browsers send it
        "timestamp_0": f"{memory.timestamp:%Y-%m-%d}",
        "timestamp_1": f"{memory.timestamp:%H:%M:%S}",
        "metadata": "{}",
    }
    return client.post(address(memory, "change"), form | changes)


def chat_of(api, *texts, **fields):
    messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
    return api.ok("/v1/conversations", {"messages": messages, **fields})
