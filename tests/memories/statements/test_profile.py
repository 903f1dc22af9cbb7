import pytest
from django.core.management import call_command

from accounts.access import scope_of
from accounts.models import Share, Workspace
from memories.changes import links
from memories.changes.models import Change
from memories.models import Memory, Pair, Passage, Statement
from memories.profile.selectors import SHORT_TOKENS, profile_of, short_profile
from memories.services import index_messages
from tests.chat.talking import commits, say
from tests.transfer.importing import imported


def known(api):
    return [fact.text for fact in profile_of(scope_of(api.user))]


def short(api):
    return [fact.text for fact in short_profile(profile_of(scope_of(api.user), anchors_only=True), 700)]


def test_tastes_and_friends_are_known_but_only_core_facts_go_into_every_prompt(ada, django_assert_num_queries):
    others = ["I can't stand olives.", "My dentist is Dr Okafor."]
    saved = ada.save_all(["Hello! My name is Ada and I live in Northby.", *others, "The vet is on Friday."])
    assert [each["anchor"] for each in saved] == [True, False, False, False]
    assert short(ada) == ["My name is Ada", "I live in Northby."]
    scope = scope_of(ada.user)
    with django_assert_num_queries(2):
        assert {fact.text for fact in profile_of(scope)} == {"My name is Ada", "I live in Northby.", *others}


def test_replaced_clauses_and_repeats_are_left_out(ada):
    ada.save_all(["My name is Ada and I live in Northby.", "im allergic to nuts", "I'm allergic to nuts and eggs."])
    Statement.objects.filter(topic="home").update(replaced_by=Memory.objects.latest("pk"))
    assert short(ada) == ["I'm allergic to nuts and eggs.", "My name is Ada"]


def test_what_may_replace_a_fact_comes_with_it_and_then_takes_its_place(ada):
    job, news = "I work as a welder.", "Had my leaving do at the yard last night."
    ada.save_all([job, news])
    old, new = Statement.objects.order_by("memory")
    assert (new.kind, short(ada)) == ("event", [job])
    Change.objects.update_or_create(statement=old, newer=new.memory, defaults={"newer_start": 0, "probability": 0.6})
    ends = {"workspace": old.workspace, "older": old.memory, "newer": new.memory}
    pair, _ = Pair.objects.get_or_create(**ends, defaults={"kind": Pair.Kind.CONTRADICTION, "score": 0.6})
    assert short(ada) == [news, job]
    assert f"may have changed: later, “{news}”" in ada.get("/v1/profile").json()["text"]
    links.settle(scope=scope_of(ada.user), pair=pair, confirmed=True)
    assert short(ada) == [news]
    assert ada.get("/v1/profile").json()["text"].startswith(f"Work and study:\n- {news}")
    links.undo(scope=scope_of(ada.user), pair=pair)
    assert short(ada) == [news, job]


def test_a_pinned_memory_is_whole_and_an_unpinned_one_is_left_out(ada):
    ada.save("Bins go out on Monday. I live in Northby.", anchor=True)
    ada.save("I'm vegan. I can't stand olives.", anchor=False)
    assert known(ada) == short(ada) == ["Bins go out on Monday. I live in Northby."]


def test_only_the_users_own_words_count(ada, bob):
    ada.save("I live in Northby.", workspace="team")
    ada.save("I'm vegan. I can't stand jazz.", speaker="Rosa")
    Share.objects.create(workspace=Workspace.objects.get(name="team"), user=bob.user, can_write=True)
    bob.save("I'm diabetic. I can't stand olives.", workspace="ada/team")
    assert (known(ada), known(bob)) == (["I live in Northby."], [])


def test_an_old_allergy_outlasts_a_crowd_of_newer_facts(ada):
    ada.save_all(["I'm allergic to penicillin.", "My name is Ada."])
    ada.save_all([f"I take {dose} mg of drug number {dose} every day for my heart." for dose in range(10, 50)])
    assert {"I'm allergic to penicillin.", "My name is Ada."} <= set(short(ada))
    assert len(" ".join(short(ada))) <= 4 * SHORT_TOKENS


@pytest.mark.parametrize("encoder", ["intfloat/e5-small-v2", None], ids=["another encoder", "the same encoder"])
def test_a_home_from_before_statements_converts_and_keeps_its_anchors_meanwhile(ada, encoder):
    ada.save_all(["Hello! I'm allergic to nuts.", "coffee 3.20, lunch 8.50"])
    Statement.objects.all().delete()
    Passage.objects.update(is_parsed=False, **({"encoder": encoder} if encoder else {}))
    assert short(ada) == ["Hello! I'm allergic to nuts."]
    assert ada.search("lunch")[0] == "coffee 3.20, lunch 8.50"
    call_command("reindex")
    call_command("reindex")
    assert short(ada) == ["I'm allergic to nuts."]
    assert Statement.objects.filter(kind="amount").count() == 2


@commits
def test_a_move_in_a_game_has_no_statements_even_when_it_is_read_again(ada):
    say(ada, "I work as a blacksmith.", scenario="gamemaster")
    move = Memory.objects.get(role="user")
    index_messages([move.pk])
    Passage.objects.update(is_parsed=False)
    call_command("reindex")
    assert move.passages.exists()
    assert not Statement.objects.exists()


def test_an_import_and_a_restored_export_end_with_statements(ada, bob):
    imported(ada, [{"content": "I'm allergic to nuts."}, {"content": "I can't stand olives."}], embed=True)
    imported(bob, b"".join(ada.get("/v1/export").streaming_content), "export.zip", embed=True)
    for api in (ada, bob):
        assert short(api) == ["I'm allergic to nuts."]
        assert sorted(known(api)) == ["I can't stand olives.", "I'm allergic to nuts."]
