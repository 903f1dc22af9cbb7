"""Fills an instance of commit da7a165 through chat and the forms of every page. All people and secrets are made up."""

import io
import json
import re
import zipfile

from tests.memproject.instances import link_in, wait_for
from tests.upgrades import services
from tests.upgrades.person import Person

PASSWORD = "test-only-password"
REMEMBERED = ["The gate code is 4471.", "The spare key is with Nadia.", "The boiler is serviced in May."]
FORGOTTEN = ["zqloan", "zqlocker", "zqdraft"]
_DAY = "2026-03-06"
_CHATGPT = {
    "id": "gpt-1",
    "title": "Sourdough",
    "create_time": 1710072000,
    "current_node": "b",
    "mapping": {
        node: {
            "id": node,
            "parent": parent,
            "message": {
                "id": node,
                "author": {"role": role},
                "create_time": time,
                "content": {"content_type": "text", "parts": [text]},
            },
        }
        for node, parent, role, time, text in [
            ("a", None, "user", 1710072000, "My sourdough starter is called Clint."),
            ("b", "a", "assistant", 1710072060, "Feed Clint twice a day."),
        ]
    },
}


def make_accounts(instance):
    """The owner by the set-up link, one user by an invitation, and staff by the command."""
    ada, bob, cleo = (Person(instance) for _ in range(3))
    passwords = {"password1": PASSWORD, "password2": PASSWORD}
    ada.submit(link_in(instance.output), username="ada", timezone="UTC", **passwords)
    ada.submit("/settings", timezone="Europe/Berlin")
    invitation = ada.submit("/admin/accounts/invitation/add/", note="For Bob", stays=True).text
    bob.submit(re.search(r"/join/[\w-]+", invitation)[0], username="bob", timezone="America/Toronto", **passwords)
    ada.submit("/admin/accounts/invitation/add/", note="Not used yet", stays=True)
    added = instance.run("adduser", "cleo", "--staff").stdout
    cleo.submit(str(cleo.page(link_in(added)).url), new_password1=PASSWORD, new_password2=PASSWORD)
    cleo.key = added.split()[-1]
    for person in (ada, bob):
        person.key = person.post("/api/v1/auth/keys", {"name": "Laptop"})["key"]
    return {"ada": ada, "bob": bob, "cleo": cleo}


def make_keys(ada):
    keys = {
        "limited": ada.post("/api/v1/auth/keys", {"name": "Night job", "requests_per_minute": 60}),
        "gateway": ada.post("/api/v1/auth/keys", {"name": "Open WebUI", "gateway": True}),
        "revoked": ada.post("/api/v1/auth/keys", {"name": "Lost phone"}),
    }
    ada.api("DELETE", f"/api/v1/auth/keys/{keys['revoked']['id']}")
    member = {"Authorization": f"Bearer {keys['gateway']['key']}", "X-Recollect-User": "dora"}
    ada.post("/v1/memories", {"content": "Dora's bicycle is green."}, headers=member)
    return {name: key["key"] for name, key in keys.items()}


def connect_services(instance, ada):
    ada.submit("/settings/model/main/save", base_url=services.MODEL_URL, key=services.MODEL_KEY, name="scripted")
    secret = f"Authorization: Bearer {services.MCP_TOKEN}"
    added = instance.run("mcp_server", "add", "tracker", services.MCP_URL, "--secret", secret)
    assert added.returncode == 0, added.stderr
    ada.post("/v1/tools/tracker__echo", {"arguments": {"text": "Hello"}})
    ada.post("/v1/domains", {"name": "boats", "description": "Sailing.", "prompt": "You know boats."})


def chat(ada):
    ada.chat(*(f"Remember that {text[0].lower()}{text[1:]}" for text in REMEMBERED[:2]))
    ada.chat(REMEMBERED[2], "Remember that")
    ada.chat("I'm allergic to peanuts.", "Write a short poem about rain.")
    ada.chat("I live in Toronto.")
    ada.chat("I moved to Vancouver last month.")
    first = ada.chat("I planted broad beans today.")
    again = {"conversation_id": first["conversation_id"]}
    edited = ada.chat("I planted runner beans today.", replace=first["question_id"], **again)
    ada.chat("I planted runner beans today.", replace=edited["question_id"], **again)
    ada.api("PATCH", f"/v1/conversations/{first['conversation_id']}", {"title": "Allotment"})
    ada.chat("Tell me a tale of the harbour.", scenario="storytelling")
    ada.chat("Draw a lighthouse in a storm")
    ada.post("/v1/tools/image_generate", {"arguments": {"prompt": "A lighthouse in a storm"}})
    ada.post("/v1/tools/image_edit", {"arguments": {"prompt": "At night"}})

    history = []
    for text in ("My cello teacher is called Imre.", "Suggest a piece to practise."):
        history.append({"role": "user", "content": text})
        body, named = {"model": "recollect", "messages": history}, {"X-Recollect-Conversation": "cello"}
        reply = ada.post("/v1/chat/completions", body, headers=named)["choices"][0]["message"]["content"]
        history.append({"role": "assistant", "content": reply})


def curate(ada):
    def save(text, **fields):
        return ada.post("/v1/memories", {"content": text, **fields})["id"]

    save("Descale the kettle monthly.", type="procedure", metadata={"tags": ["home"]}, external_id="kettle")
    save("Retry with a growing pause.", type="pattern", workspace="coding", timestamp="2025-02-10T14:30:00Z")
    save("Żółć, 寿司 and 🙂 stay as they are.")
    ada.submit(f"/memory/items/{save('The ferry leaves at 9:40.')}", do="edit", content="The ferry leaves at 10:15.")
    ada.submit(f"/memory/items/{save('The meter is behind the coats.')}", do="pin")
    ada.submit(f"/memory/items/{save('I work as a nurse.')}", do="unpin")
    ada.submit("/memory/anchors", content="I prefer metric units.")
    for thing in ("blue tent", "red canoe", "long ladder", "camping stove", "garden hose"):
        save(f"The {thing} is stored up in the attic above the garage.")
        save(f"The {thing} is stored up in the attic above the old garage.")

    def pairs():
        return list(dict.fromkeys(re.findall(r"/memory/pairs/\d+", ada.page("/memory/review").text)))

    wait_for(lambda: len(pairs()) >= 5, 300, 5)
    for decision in ("newer", "older", "both"):
        ada.submit(pairs()[0], decision=decision)
    ada.submit(pairs()[0], decision="merge", content="Merged: it is stored up in the attic above the garage.")

    ada.chat("I took out a zqloan for the kitchen.")
    ada.chat("Forget what I said about the zqloan", "yes")
    asked = ada.submit(f"/memory/items/{save('The locker word is zqlocker.')}", do="forget", stays=True).text
    ada.submit("/memory/forget", token=re.search(r'name="token" value="([^"]+)"', asked)[1])
    ada.api("DELETE", f"/api/v1/chats/{ada.chat('The zqdraft is in my drawer.')['conversation_id']}")
    last = re.findall(r"/memory/retention/\d+", ada.page("/memory/data").text)[-1]
    ada.submit(last, days="36500", sure="1")


def import_files(ada):
    vault = io.BytesIO()
    with zipfile.ZipFile(vault, "w") as zipped:
        zipped.writestr("drinks/Tea.md", "---\naliases: [Cha]\n---\nSteep for three minutes. See [[Milk]]. #drinks\n")
        zipped.writestr("drinks/Milk.md", "Oat milk goes last.\n")
    files = {
        "conversations.json": json.dumps([_CHATGPT]),
        "garden.md": "# Garden\n\nThe tomatoes go out after the last frost.\n",
        "diary.csv": "date,text\n2024-02-05,Chimney swept by Hendersons\n",
        "vault.zip": vault.getvalue(),
    }
    for name, content in files.items():
        ada.import_file(name, content)


def write_wiki(ada):
    ada.submit("/wiki/new", title="Camping", content="Bring a torch. See [[Packing]] and [[Tea]].")
    packing = ada.submit("/wiki/new", title="Packing", content="Socks.", aliases="Kit").url.path
    ada.submit(f"{packing}/edit", title="Packing", content="Socks and a map.", aliases="Kit", version=1)
    ada.post(f"/v1/pages/{packing.split('/')[-1]}/history/1/restore")
    ada.submit(f"{packing}/edit", title="Packing list", content="Socks and a compass.", aliases="Kit", version=3)
    ada.chat("Add to the Camping page: a mallet", "Create a page called Recipes")


def plan_work(ada):
    for text in ("Call the vet", "Pay the rent"):
        ada.submit(f"/today/{_DAY}", do="add", text=text)
    ada.submit(f"/today/{_DAY}", do="tick", item=ada.get(f"/v1/plans/{_DAY}")["items"][0]["id"])
    ada.chat("Add the dentist to today's plan", "Start a thread called Kitchen")
    ada.chat("Add a note to the kitchen thread: tiles ordered")
    launch, taxes = (ada.submit("/threads", title=title).url.path for title in ("Spring launch", "Taxes"))
    ada.submit(launch, do="edit", title="Spring launch", description="The new price list.")
    ada.submit(launch, do="note", text="Pricing agreed.")
    ada.submit(launch, do="focus")
    ada.submit(taxes, do="closed")


def share(ada, bob, cleo):
    ada.submit("/workspaces", do="create", name="club")
    ada.submit("/workspaces", do="rename", workspace="club", name="team")
    ada.submit("/workspaces", do="share", workspace="team", user="bob", access="write")
    ada.submit("/workspaces", do="share", workspace="team", user="cleo", access="read")
    ada.submit("/workspaces", do="share", workspace="coding", user="bob", access="read")
    ada.submit("/workspaces", do="revoke", workspace="coding", user="bob")
    ada.chat("Remember that the regatta starts at noon.", workspace="team")
    ada.submit("/wiki/new", title="Crew", content="Ada steers.", workspace="team")
    beta = ada.submit("/threads", title="Beta", workspace="team").url.path
    bob.submit(beta, do="note", text="Bob tested the winch.")
    bob.chat("I mended the mainsail on Sunday.", workspace="ada/team")
    bob.chat("Remember that my passport expires in 2031.", "When does the regatta start?")
    bob.submit(f"/today/{_DAY}", do="add", text="Buy rope")
    cleo.post("/v1/memories", {"content": "Cleo's desk is by the window."})


def evaluate(ada):
    ada.submit("/dashboard/prices", input="1", output="2", output_percent="20", currency="$")
    plan = {"name": "Keywords", "unit": "conversation", "primary": "rating", "effect_percent": 5, "planned": 1000}
    draft = ada.submit("/admin/experiments/experiment/add/", **plan, **{"treatment-strategy": "keyword"}).url.path
    move = draft.replace("change/", "move/")
    ada.submit(move, stage="50")
    for question, helpful in (("Who has the spare key?", True), ("What is the gate code?", False)):
        reply = ada.chat(question)
        vote = {"helpful": helpful, "rating": 4, "goal_met": helpful, "relevant": reply["sources"][:1]}
        ada.post("/v1/feedback", {"message_id": reply["message_id"], **vote})
    ada.submit(move, stage="rolled_back")

    found = ada.post("/v1/memory/protocol", {"query": "When does the ferry leave?"})
    trace = re.search(r"/admin/labels/label/trace/\d+/", ada.page("/admin/labels/label/?show=all").text)[0]
    ada.submit(trace, **{found["sources"][0]: "relevant"})
    trial = ada.submit("/admin/labels/trial/act/", strategy="keyword").url.path
    tiny = {
        "now": "2026-03-10T12:00:00Z",
        "notes": [{"id": 1, "content": "The pump is in the shed."}, {"id": 2, "content": "Lunch is at one."}],
        "questions": [{"question": "Where is the pump?", "evidence": [1]}],
    }
    ada.submit("/admin/evaluation/run/add/", files={"file": ("tiny.json", json.dumps(tiny))}, strategies="default")
    wait_for(lambda: "Refresh" not in ada.page(trial).headers, 300, 1)
    return {trace: "When does the ferry leave?", trial: "", draft: "Keywords"}
