"""A home, a backup and an export that commit da7a165 made open whole. `filling.py` says what was put into them.

Only HTTP, commands and SQL are used, so that the code can be rearranged under these tests.
"""

import io
import json
import lzma
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import httpx2
import pytest

from tests.kos.images.painting import png
from tests.memproject.instances import Instance, wait_for
from tests.memproject.test_serve import connect
from tests.upgrades import services
from tests.upgrades.homes import database_programs, running_database
from tests.upgrades.make_fixtures import answers_of
from tests.upgrades.person import Person

FIXTURES = Path(__file__).parent / "da7a165"
MANIFEST = json.loads((FIXTURES / "manifest.json").read_text())
USERS = MANIFEST["users"]
# These change with use, or with the day on which they are read.
VOLATILE = {"last_used_at", "contents", "choices", "seconds_left"}
NOT_IN_THE_API = """
    routing_trace chat_feedback chat_rating labels_label labels_trial experiments_experiment evaluation_run
    evaluation_scoredquestion curation_auditentry accounts_invitation
""".split()


def unpack_home(instance):
    shutil.copytree(FIXTURES / "home", instance.home)
    with running_database(instance) as database:
        load = [database_programs(instance) / "psql", "-Xq", "--set=ON_ERROR_STOP=1", "-1", database.info.dsn]
        sql = lzma.decompress((FIXTURES / "home-database.sql.xz").read_bytes())
        subprocess.run(load, input=sql, check=True, stdout=subprocess.DEVNULL)


def restore_backup(instance):
    restored = instance.run("restore", FIXTURES / "backup.zip")
    assert restored.returncode == 0, restored.stderr


@pytest.fixture(scope="module", params=[unpack_home, pytest.param(restore_backup, marks=pytest.mark.slow)])
def upgraded(request, tmp_path_factory):
    with (
        services.running_services(),
        Instance(tmp_path_factory.mktemp("upgraded"), RECOLLECT_TRACE_DAYS="36500") as instance,
    ):
        request.param(instance)
        instance.is_home = request.param is unpack_home
        yield instance.start()
        assert "Traceback" not in instance.output, instance.output


def person(instance, name):
    return Person(instance, USERS[name]["key"])


def differences(then, now, place=""):
    """Where `now` lacks something of `then`. It may have more fields, and more objects in a list."""
    if isinstance(then, dict) and isinstance(now, dict):
        for name in then.keys() - VOLATILE:
            yield from differences(then[name], now.get(name, "(missing)"), f"{place} {name}")
    elif isinstance(then, list) and isinstance(now, list) and then and all(map(_has_id, then)):
        by_id = {each["id"]: each for each in now}
        for each in then:
            yield from differences(each, by_id.get(each["id"], "(missing)"), f"{place} {each['id']}")
    elif place.endswith("/v1/domains tools"):  # a release may add tools
        yield from (f"{place}: {name} is missing" for name in then if name not in now)
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for old, new in zip(then, now, strict=True):
            yield from differences(old, new, place)
    elif then != now:
        yield f"{place}: {then!r} became {now!r}"


def _has_id(value):
    return isinstance(value, dict) and "id" in value


def as_planned(answers):
    """Without the items that are carried over to whichever day it is. Each is still on its own day."""
    own = [plan | {"items": [e for e in plan["items"] if not e["carried_from"]]} for plan in answers["/v1/plans"]]
    return answers | {"/v1/plans": [plan for plan in own if plan["items"]]}


@pytest.mark.parametrize("name", USERS)
def test_an_old_key_gets_all_that_it_got_before(upgraded, name):
    user, then = person(upgraded, name), USERS[name]["answers"]
    now = {path: user.listed(path) if isinstance(answer, list) else user.get(path) for path, answer in then.items()}
    assert list(differences(as_planned(then), as_planned(now))) == []


def test_old_logins_work_and_every_page_opens(upgraded):
    with connect(upgraded) as database:  # a login lasts two weeks, and the fixture is older
        database.execute("UPDATE django_session SET expire_date = now() + interval '1 day'")
    for name, recorded in USERS.items():
        user = Person(upgraded)
        user.browser.cookies["recollect_session"] = recorded["session"]
        pages = recorded["pages"]
        if name == "ada":
            lists = sorted(set(re.findall(r'href="(/admin/\w+/\w+/)"', user.page("/admin/").text)))
            assert len(lists) > 15
            pages = [*pages, *lists, "/settings/model", "/admin/evaluation/run/1/change/"]
            for path, text in MANIFEST["evaluation_pages"].items():
                assert text in user.page(path).text
        for path in pages:
            assert "login" not in user.page(path).url.path, path
    again = Person(upgraded)
    again.submit("/login", username="bob", password=USERS["bob"]["password"])
    assert again.get("/api/v1/auth/me")["username"] == "bob"


def test_other_keys_keep_their_kind(upgraded):
    keys = MANIFEST["other_keys"]
    assert Person(upgraded, keys["limited"]).get("/api/v1/auth/me")["username"] == "ada"
    dora = Person(upgraded, keys["gateway"], member="dora").listed("/v1/memories")
    assert [memory["content"] for memory in dora] == ["Dora's bicycle is green."]
    revoked = {"Authorization": f"Bearer {keys['revoked']}"}
    assert httpx2.get(f"{upgraded.url}/v1/memories", headers=revoked, trust_env=False).status_code == 401


def test_saved_secrets_open(upgraded):
    """The services answer only to the right key."""
    ada = person(upgraded, "ada")
    assert ada.chat("Write a short poem about snow.")["response"] == services.REPLY
    echo = ada.post("/v1/tools/tracker__echo", {"arguments": {"text": "Still here"}})
    assert (echo["status"], echo["text"]) == ("done", "Still here")


def wait_for_conversion(instance):
    """A queued upload, too, has passages without vectors until it is finished."""
    left = "SELECT count(*) FROM memories_passage WHERE encoder NOT LIKE '%MiniLM%' OR (ordinal = 0 AND NOT is_parsed)"
    with connect(instance) as database:
        wait_for(lambda: database.execute(left).fetchone() == (0,), 180, 0.2)


def test_it_converts_to_the_new_encoder_and_gets_statements(upgraded):
    wait_for_conversion(upgraded)
    with connect(upgraded) as database:
        told = database.execute("SELECT content FROM memories_statement JOIN memories_memory m ON m.id = memory_id")
        assert "Dora's bicycle is green." in [content for (content,) in told]


def test_images_search_and_figures_are_there(upgraded):
    ada = person(upgraded, "ada")
    wait_for_conversion(upgraded)
    assert [ada.get(f"/v1/images/{image['id']}") for image in ada.listed("/v1/images")] == [png()] * 2
    for strategy in ("default", "keyword", "semantic"):
        found = ada.post("/v1/memory/protocol/search", {"query": "Who has the spare key?", "strategy": strategy})
        assert "Nadia" in found["answer"][0]["content"]
    with zipfile.ZipFile(FIXTURES / "backup.zip") as backup, connect(upgraded) as database:
        sql = backup.read("database.sql").decode()
        for table in NOT_IN_THE_API:
            before = re.search(rf"^COPY public\.{table} .*?\n(.*?)^\\\.$", sql, re.M | re.S)[1].count("\n")
            assert database.execute(f"SELECT count(*) FROM {table}").fetchone()[0] >= before > 0, table


def test_review_decisions_are_listed(upgraded):
    ada = Person(upgraded)
    ada.submit("/login", username="ada", password=USERS["ada"]["password"])
    review = ada.page("/memory/review").text
    assert [
        thing for thing in ("blue tent", "long ladder", "camping stove", "garden hose") if thing not in review
    ] == []


def test_old_things_can_be_continued_and_forgotten(upgraded):
    ada = person(upgraded, "ada")
    allotment = next(each["id"] for each in ada.listed("/v1/conversations") if each["title"] == "Allotment")
    ada.chat("I sowed leeks too.", conversation_id=allotment)
    said = [message["content"] for message in ada.get(f"/v1/conversations/{allotment}")["messages"]]
    assert said[::2] == ["I planted runner beans today.", "I sowed leeks too."]

    ada.post("/v1/forget", {"token": ada.post("/v1/forget", {"query": "Nadia"})["token"]})
    with zipfile.ZipFile(io.BytesIO(ada.get("/v1/export"))) as export:
        everything = b"".join(map(export.read, export.namelist())).decode()
    assert "4471" in everything
    assert [word for word in ("Nadia", *MANIFEST["forgotten"]) if word in everything] == []


def test_what_was_forgotten_stays_out_of_an_import(upgraded):
    ada = person(upgraded, "ada")
    notes = json.dumps(["The locker word is zqlocker.", "The shed is green."])
    assert (ada.import_file("notes.json", notes)["notes"], ada.listed("/v1/memories?q=zqlocker")) == (1, [])


def test_a_queued_upload_is_finished(upgraded):
    if upgraded.is_home:
        ada = person(upgraded, "ada")
        wait_for(lambda: MANIFEST["queued_in_home"] in str(ada.listed("/v1/memories?q=queued")), 120, 0.2)


def contents(answers):
    """What an account holds, without ids, which an import gives anew."""

    def own(things):
        return [each for each in things if "/" not in each["workspace"]]

    def without_ids(text):
        return re.sub(r"(mem|page|img)_\w+", "ID", text)

    memories = own([each for kind in ("", "?type=page", "?type=summary") for each in answers[f"/v1/memories{kind}"]])
    text_of = {each["id"]: without_ids(each["content"]) for each in memories}
    found = set()
    for each in memories:
        fields = (each[name] for name in ("workspace", "type", "timestamp", "role", "anchor", "external_id"))
        found.add(("memory", text_of[each["id"]], text_of.get(each["superseded_by"]), *fields))
    for each in own(answers["/v1/conversations"]):
        said = answers[f"/api/v1/chats/{each['id']}"]["messages"]
        found.add(("chat", each["title"], *((without_ids(one["content"]), one["helpful"]) for one in said)))
    for each in own(answers["/v1/pages"]):
        history = (answers[f"/v1/pages/{each['id']}/history/{n + 1}"]["content"] for n in range(each["version"]))
        found.add(("page", each["title"], each["workspace"], *sorted(each["links"]), *history))
    for each in own(answers["/v1/threads"]):
        notes = (note["text"] for note in answers[f"/v1/threads/{each['id']}"]["notes"])
        found.add(("thread", each["title"], each["status"], each["description"], *notes))
    found |= {("item", item["text"], item["done"]) for plan in answers["/v1/plans"] for item in plan["items"]}
    return found | {("images", len(answers["/v1/images"])), ("focus", answers["/v1/kos/session"]["focus"])}


def test_the_export_imports_whole(upgraded):
    newcomer = Person(upgraded, MANIFEST["other_keys"]["gateway"], member="newcomer")
    job = newcomer.import_file("export.zip", (FIXTURES / "export.zip").read_bytes())
    assert job["skipped"] == 0
    notes = {memory["content"].lower() for memory in newcomer.listed("/v1/memories?type=note")}
    assert {text.lower() for text in MANIFEST["remembered"]} <= notes
    assert contents(USERS["ada"]["answers"]) - contents(answers_of(newcomer)) == set()
