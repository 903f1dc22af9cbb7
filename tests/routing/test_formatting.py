"""How a memory is quoted, and what a reply says with no model."""

import pytest

from accounts.access import scope_of
from inference.llm.errors import ModelFailure
from kos.work.search import WorkHit
from memories.models import Memory, Statement
from memories.retrieval.pipeline import Hit
from routing import formatting
from routing.context.types import Material
from routing.levels import generate
from routing.types import Context, as_hit

CODE = "def due(task):\n    # done by tomorrow\n    return '''\n```\nQuestion: what now?'''"


def test_code_is_quoted_verbatim_in_a_fence_that_it_cannot_close(ada):
    ada.save(CODE)
    assert ada.run("search", query="due task")["text"].endswith(f":\n````\n{CODE}\n````")


def test_code_reaches_the_model_line_by_line_but_never_at_the_start_of_a_line(ada, model):
    note = ada.save(CODE)
    ada.run("summarize", entity_ids=[note["id"]])
    assert "".join(f"\n| {line}" for line in CODE.splitlines()) in model.prompts[0]


def test_a_page_is_quoted_without_front_matter_or_markup_but_with_its_links(ada):
    tent = ada.ok("/v1/pages", {"title": "Tent", "content": "Green."})
    content = (
        "---\ntags: [trips]\n---\n# Camping\n\nTake **the** [[Tent|big tent]], [[Stove]] and a [map](https://maps.example/a)."
        "\n\n- [x] pegs\n- [run](ftp://files.example)\n\n| Day | Site |\n|---|---|\n| 1 | Lake |"
    )
    ada.ok("/v1/pages", {"title": "Camping", "content": content})
    assert ada.run("search", query="camping pegs", limit=1)["text"].splitlines()[1:] == [
        "> Camping",
        ">",
        f"> Take the [big tent](/wiki/{tent['id']}), Stove and a [map](https://maps.example/a).",
        ">",
        "> - ☑ pegs",
        "> - run",
        ">",
        "> Day · Site",
        "> 1 · Lake",
    ]


def test_outdated_labels_take_one_query_for_all_hits(ada, django_assert_num_queries):
    ada.save_all(["I live in Oslo. I have a dog called Rex.", "I drive a blue van.", "The sky is wide."])
    partly, wholly, newer = Memory.objects.order_by("pk")
    Memory.objects.exclude(pk=newer.pk).update(superseded_by=newer)
    Statement.objects.filter(memory__in=[partly, wholly], start=0).update(replaced_by=newer)
    context, hits = Context(scope_of(ada.user)), [as_hit(memory) for memory in Memory.objects.order_by("pk")]
    with django_assert_num_queries(1):
        lines = formatting.quotes(context, hits).splitlines()
    assert [(", partly outdated)" in line, ", outdated)" in line) for line in lines] == [
        (True, False),
        (False, True),
        (False, False),
    ]


def test_with_no_model_a_total_comes_first_and_a_guess_is_called_one(ada):
    def fail():
        raise ModelFailure("it is off")

    ada.save("Coffee was 3 euros.")
    context, hits = Context(scope_of(ada.user)), [as_hit(Memory.objects.get())]
    note = WorkHit("n", "Beans ordered.", "Cafe", None, context.now, True, 5, 1, "/threads", ())
    total = generate.write(
        context, "chat", Material(hits, hits, 0.5, findings=["Total: €3."], is_partial=True), fail
    ).text
    guess = generate.write(context, "chat", Material(work=[note]), fail).text
    assert total.startswith("Total: €3.\n\n“Coffee was 3 euros.”")
    assert "not complete" in total
    assert guess.startswith("I am not sure of the answer. No answer was written, because it is off.")
    assert "- “Beans ordered.” (note on the closed thread “Cafe”" in guess


VAULT_PAGE = (
    "Boiler notes.\n\nVisible %%secret walrus%% text. `%%kept%%`\n\n%%\nblock\n\nhidden para\n%%\n\nThe end.\n\n"
    "Two bar.[^b] Inline^[a *side* note] too, [^a-z].\n\n![[loaf.jpg|60]] ![pond|300](a.png)\n\n[^b]: Says Malik."
)


@pytest.mark.parametrize(
    ("excerpt", "shown"),
    [
        ("Visible %%secret walrus%% text. `%%kept%%`", "Visible text. %%kept%%"),
        ("hidden para\n%%\n\nThe end.", "The end."),
        ("Boiler notes. … hidden para … The end.", "Boiler notes. … The end."),
        ("Two bar.[^b] Inline^[a *side* note] too, [^a-z].", "Two bar. Inline (a side note) too, [^a-z]."),
        ("![[loaf.jpg|60]] ![pond|300](a.png)", "Image: loaf.jpg Image: pond"),
    ],
)
def test_a_quote_of_a_page_has_no_comments_sizes_or_footnote_marks(ada, excerpt, shown):
    ada.ok("/v1/pages", {"title": "Home", "content": VAULT_PAGE})
    context, hit = Context(scope_of(ada.user)), Hit(Memory.objects.get(), excerpt)
    for quote in (formatting.quote, formatting.brief_quote):
        assert formatting.one_line(quote(context, hit)).split("”")[0].strip("“… ") == shown


def test_a_match_inside_a_comment_quotes_the_start_of_the_page(ada):
    ada.ok("/v1/pages", {"title": "Home", "content": VAULT_PAGE})
    quoted = formatting.quote(Context(scope_of(ada.user)), Hit(Memory.objects.get(), "hidden para"))
    assert ("Boiler notes." in quoted, "hidden" in quoted, "walrus" in quoted) == (True, False, False)


@pytest.mark.parametrize(("metadata", "name"), [({"title": "Tenancy"}, "Tenancy"), ({}, "flat.docx")])
def test_a_quote_of_a_document_names_it(ada, metadata, name):
    ada.ok("/v1/memories", {"content": "I live in Harrogate.", "external_id": "file:flat.docx", "metadata": metadata})
    context, hit = Context(scope_of(ada.user)), as_hit(Memory.objects.get())
    assert f"(document “{name}”, " in formatting.quote(context, hit)
    assert f"(document “{name}”)" in formatting.brief_quote(context, hit)
