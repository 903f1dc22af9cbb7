import asyncio
from typing import get_args

import pytest
from openai.types import ImageModel

from inference import images
from inference.images import ImageFailure
from kos.images import generation
from kos.images.models import Image
from kos.tools.registry import BUILT_IN
from memories.models import Memory
from memories.retrieval.pipeline import Hit
from tests.kos.answering import answering
from tests.kos.images.painting import painted, png
from tests.kos.tools.calling import caller_for, run
from tests.scripted_model import scripted_model
from tests.transfer.importing import exported, forget, imported

ORNATE = "A lighthouse in a storm (seen from below), oil on canvas, trending, 8k. Dramatic light."
REFUSAL = (400, {"error": {"message": "Too ornate for image-key."}})


@pytest.fixture
def studio(settings):
    with answering(lambda asked: painted()) as server:
        settings.RECOLLECT_IMAGE_URL, settings.RECOLLECT_IMAGE_KEY = server.url, "image-key"
        settings.RECOLLECT_IMAGE_MODELS = ["first", "second"]
        yield server


def draw(seconds=10):
    return asyncio.run(images.generate_image(images.endpoints()[0], "A fox", seconds=seconds))


@pytest.mark.django_db(transaction=True)
def test_an_image_is_made_shown_and_changed(ada, bob, studio):
    made = run(caller_for(ada, workspace="art"), "image_generate", prompt="A [red] fox\0", size="512x512").result
    assert (made.text, made.degraded) == (f"![A \\[red\\] fox]({made.images[0]})", False)
    assert studio.asked[0].json == {"model": "first", "prompt": "A [red] fox", "size": "512x512"}
    assert studio.asked[0].headers["Authorization"] == "Bearer image-key"
    assert ada.get(made.images[0]).content == png()
    assert ada.get("/v1/images").json()["results"][0]["workspace"] == "art"

    studio.answer = lambda asked: painted(png(9))
    changed = run(caller_for(ada), "image_edit", prompt="At night").result
    assert studio.asked[1].path.endswith("/images/edits")
    assert png() in studio.asked[1].body
    assert ada.get(changed.images[0]).content == png(9)

    for caller, more, words in [
        (caller_for(bob), {}, "no image to change"),
        (caller_for(bob), {"image": made.images[0]}, "no such image"),
        (caller_for(ada), {"image": "cat.png"}, "made here"),
        (caller_for(ada, workspace="bob/default"), {}, "no such workspace"),
        (caller_for(ada, may_write=False), {}, "private"),
    ]:
        outcome = run(caller, "image_edit", prompt="Blue", **more)
        assert (outcome.status, words in outcome.result.text) == ("failed", True), outcome
    assert len(studio.asked) == 2


@pytest.mark.django_db(transaction=True)
def test_a_failure_tries_another_model_then_a_simpler_prompt_then_words(ada, studio, settings):
    def generate():
        outcome = run(caller_for(ada), "image_generate", prompt=ORNATE)
        assert (outcome.status, outcome.result.degraded) == ("done", True)
        return outcome.result

    studio.answer = lambda asked: painted() if asked.json["model"] == "second" else (500, b"")
    assert "first answered with status 500. So this was made by second." in generate().text

    studio.asked.clear()
    studio.answer = lambda asked: REFUSAL if "8k" in asked.json["prompt"] else painted()
    result = generate()
    assert [asked.json["model"] for asked in studio.asked] == ["first", "second", "first"]
    assert "from a simpler prompt: “A lighthouse in a storm”" in result.text
    assert "image-key" not in result.text

    studio.answer = lambda asked: REFUSAL
    assert "what was asked for:\n\n> A lighthouse" in generate().text
    with scripted_model(settings) as model:
        model.says("Waves break on a white tower.")
        result = generate()
    assert result.text.startswith("The image could not be made: first refused the request (Too ornate")
    assert (result.text.endswith("> Waves break on a white tower."), result.images) == (True, ())
    assert Image.objects.count() == 2


def test_only_openai_is_given_a_default_model(studio, settings, monkeypatch):
    settings.RECOLLECT_IMAGE_MODELS = []
    assert [each.name for each in images.endpoints()] == [""]
    monkeypatch.setattr("inference.llm.configuration.OPENAI", studio.url)
    assert images.endpoints()[0].name in get_args(ImageModel)


def test_a_key_goes_only_to_its_own_server(db, settings):
    def used():
        return [(each.base_url, each.api_key, each.name) for each in images.endpoints()]

    settings.OPENAI_BASE_URL, settings.OPENAI_API_KEY, settings.RECOLLECT_MODEL = "http://words.test", "words", "m"
    assert "RECOLLECT_IMAGE_MODELS" in BUILT_IN["image_generate"].setup_hint()
    settings.RECOLLECT_IMAGE_MODELS = ["a"]
    assert (used(), BUILT_IN["image_edit"].setup_hint()) == ([("http://words.test", "words", "a")], "")
    settings.RECOLLECT_IMAGE_URL = "http://pictures.test"
    assert used() == [("http://pictures.test", "", "a")]
    settings.RECOLLECT_IMAGE_URL, settings.RECOLLECT_IMAGE_KEY = "", "pictures"
    assert used() == []


def test_a_link_is_followed_without_the_key_and_not_to_another_private_server(studio):
    def linking(url, file=None):
        file = file or (200, png())
        studio.answer = lambda asked: file if asked.method == "GET" else (200, {"data": [{"url": url}]})

    linking(f"{studio.origin}/out.png")
    assert (draw().content, studio.asked[1].headers["Authorization"]) == (png(), None)
    with answering(lambda asked: (200, png())) as other:
        for url in (other.url, other.url.replace("http", "https")):
            linking(url)
            with pytest.raises(ImageFailure, match="neither to its own server"):
                draw()
        linking("/out.png", (302, b"", {"Location": other.url}))
        with pytest.raises(ImageFailure, match="status 302"):
            draw()
        assert not other.asked


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (lambda: painted(b"<svg onload='x'/>"), "not a PNG"),
        (lambda: painted(png()[:-12]), "not a PNG"),
        (lambda: painted(png() + bytes(images.MAX_IMAGE_BYTES)), "more than 10 MB"),
        (lambda: (200, bytes(50_000_000)), "more than 10 MB"),
        (lambda: (200, {"data": []}), "holds no image"),
        (lambda: (200, {"data": [{"url": 5}]}), "holds no image"),
        (lambda: (401, b""), "check its key"),
    ],
)
def test_only_a_real_image_is_taken(studio, reply, words):
    studio.answer = lambda asked: reply()
    with pytest.raises(ImageFailure, match=words):
        draw()


def test_a_model_that_keeps_failing_is_left_alone(studio):
    studio.answer = lambda asked: (503, b"")
    for words in ["status 503"] * 3 + ["left alone"]:
        with pytest.raises(ImageFailure, match=words):
            draw()
    assert len(studio.asked) == 3


def test_jpeg_and_webp_are_known_by_their_bytes():
    webp = b"RIFF\x0c\0\0\0WEBPVP8L\0\0\0\0"
    assert [*map(images.detect_format, (b"\xff\xd8\xff\xe0..\xff\xd9", webp, webp[:-2]))] == ["jpeg", "webp", None]


@pytest.mark.parametrize(
    ("prompt", "simple"),
    [
        ("A fox", "A fox"),
        ("A tall, thin wizard with a staff, cinematic --ar 16:9", "A tall, thin wizard with a staff"),
        ("Dr. Okafor at her desk. Soft light.", "Dr. Okafor at her desk"),
        ("(a fox)", "(a fox)"),
    ],
)
def test_a_simpler_prompt_keeps_the_subject(prompt, simple):
    assert generation.simpler(prompt) == simple


@pytest.mark.django_db(transaction=True)
def test_an_image_goes_with_a_note_that_its_prompt_repeats_and_so_does_its_exported_copy(ada, bob, studio):
    ada.save_all(["Biscuit is a beagle with a red collar.", "The boiler is serviced in May."])
    seen = [Hit(memory, memory.content) for memory in Memory.objects.all()]
    caller = caller_for(ada, query="Draw my dog", in_view=seen, by_model=True)
    [url] = run(caller, "image_generate", prompt="A beagle with a red collar").result.images
    archive = exported(ada)
    imported(bob, archive, "export.zip")
    beagle = Memory.objects.get(owner=ada.user, content__contains="beagle")
    ada.send("PATCH", f"/v1/memories/{beagle.public_id}", {"content": "Biscuit is a beagle with a blue collar."})
    for api in (ada, bob):
        forget(api, "boiler")
        imported(api, archive, "export.zip")
        assert api.get(url).status_code == 200
        forget(api, "beagle")
        assert api.get(url).status_code == 404
        assert imported(api, archive, "export.zip", embed=True)["status"] == "done"
        assert api.get(url).status_code == 404
