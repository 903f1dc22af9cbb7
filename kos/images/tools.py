"""The tools `image_generate` and `image_edit`."""

from django.conf import settings
from django.db import transaction

from core import executors
from inference import images
from inference.images import ImageData
from kos.effects import journal
from kos.effects.models import Kind
from kos.images import deletion, generation, selectors, services
from kos.images.generation import Generated
from kos.images.models import Image
from kos.markup import as_text
from kos.tools.types import Arguments, Caller, Confirmation, Result, ToolError, ToolSpec, WriteTarget

_SECONDS = generation.SECONDS + 2 * settings.RECOLLECT_MODEL_TIMEOUT  # with time to write a description instead
_PROMPT = {"type": "string", "minLength": 1, "maxLength": 4000}


def _setup_hint() -> str:
    if images.endpoints():
        return ""
    return (
        "Images are not set up. Set RECOLLECT_IMAGE_URL to a server with OpenAI's images API (such as "
        "https://api.openai.com/v1), RECOLLECT_IMAGE_KEY to its key and RECOLLECT_IMAGE_MODELS to its models (such as "
        f"{images.OPENAI_MODEL}), then restart Recollect. If the language model's server makes images, set only "
        "RECOLLECT_IMAGE_MODELS."
    )


def _original(caller: Caller, named: str) -> tuple[Image, ImageData]:
    if named.strip().lower() in ("", "latest", "last"):
        image = selectors.latest_image(caller.scope)
    elif found := selectors.ID.search(named):
        image = selectors.get_image(caller.scope, found[0])
    else:
        raise ToolError("Only an image made here can be changed. Give its id, or none for the latest.")
    if image is None:
        raise ToolError("There is no image to change yet. Have one made first.")
    return image, ImageData(bytes(image.content), image.format)


def _earlier_result(caller: Caller, prompt: str) -> Result | None:
    """A regenerated message shows the image that its earlier version made, rather than paying for another."""
    kept = journal.kept_effect(caller, [Kind.IMAGE], prompt)
    if not (kept and (image := Image.objects.filter(pk=kept.target).first())):
        return None
    text = f"![The image]({image.url})\n\n{journal.not_repeated_text('made this image')} Ask again for another."
    return Result(text, {"id": image.public_id, "url": image.url}, images=[image.url])


def _check_workspace(caller: Caller) -> None:
    services.workspace_for(user=caller.scope.user, question=caller.question, workspace=caller.workspace)


@transaction.atomic
def _save(caller: Caller, prompt: str, generated: Generated, original: Image | None, given: set[int]) -> Image:
    assert generated.picture
    image = services.save_image(
        user=caller.scope.user,
        picture=generated.picture,
        model=generated.model,
        question=caller.question,
        workspace=caller.workspace,
        original=original,
        given=given,
    )
    journal.record(caller, Kind.IMAGE, image.pk, prompt)
    return image


async def _make(caller: Caller, arguments: Arguments, named: str | None) -> Result:
    prompt = arguments["prompt"].strip()
    if not prompt:
        raise ToolError("Say what the image should show.")
    if earlier := await executors.run(_earlier_result, caller, prompt):
        return earlier
    await executors.run(_check_workspace, caller)  # before the image is made, since that costs time and money
    endpoints = await executors.run(images.endpoints)
    original, picture = (None, None) if named is None else await executors.run(_original, caller, named)
    given = await executors.run(deletion.repeated_by, caller, prompt)
    generated = await generation.draw(endpoints, prompt, size=arguments.get("size", ""), original=picture)
    if generated.picture is None:
        return await _description_result(generated, "changed" if original else "made")
    return _image_result(await executors.run(_save, caller, prompt, generated, original, given), generated, prompt)


def _image_result(image: Image, generated: Generated, asked: str) -> Result:
    text = f"![{as_text(generated.prompt, 120)}]({image.url})"
    if generated.failures:
        maker = as_text(generated.model) or "the image server"
        how = "" if generated.prompt == asked else f", from a simpler prompt: “{as_text(generated.prompt)}”"
        text += f"\n\nAt first {as_text('; '.join(generated.failures))}. So this was made by {maker}{how}."
    data = {"id": image.public_id, "url": image.url, "model": generated.model, "prompt": generated.prompt}
    return Result(text, data, images=[image.url], degraded=bool(generated.failures))


async def _description_result(generated: Generated, verb: str) -> Result:
    written = await generation.describe(generated.prompt)
    description = written.text if written else generated.prompt
    lead = "Here it is in words instead" if written else "This is what was asked for"
    text = (
        f"The image could not be {verb}: {as_text('; '.join(generated.failures))}. {lead}:\n\n> {as_text(description)}"
    )
    data = {"description": description, "failures": list(generated.failures)}
    return Result(text, data, degraded=True)


def _writes_to(caller: Caller, arguments: Arguments) -> WriteTarget | None:
    """In a chat, an image is kept with the message that asked, so it has the same readers."""
    text = f"keep an image of “{as_text(arguments['prompt'])}”"
    return None if caller.question else WriteTarget(None, Confirmation(text, arguments))


async def _generate(caller: Caller, arguments: Arguments) -> Result:
    return await _make(caller, arguments, None)


async def _edit(caller: Caller, arguments: Arguments) -> Result:
    return await _make(caller, arguments, arguments.get("image", ""))


GENERATE = ToolSpec(
    name="image_generate",
    description="Make a new image from a description: a picture, illustration, logo, portrait, map or poster.",
    parameters={
        "type": "object",
        "properties": {
            "prompt": {**_PROMPT, "description": "What the image shows: the subject first, then the style."},
            "size": {
                "type": "string",
                "pattern": "^(auto|[0-9]{2,4}x[0-9]{2,4})$",
                "description": "Such as 1024x1024, 1536x1024 or 1024x1536. Leave out unless a shape is asked for.",
            },
        },
        "required": ["prompt"],
        "additionalProperties": False,
    },
    service="images",
    run=_generate,
    writes_to=_writes_to,
    setup_hint=_setup_hint,
    seconds=_SECONDS,
    examples=(
        "Draw a lighthouse in a storm",
        "Generate an image of a fox asleep in the snow",
        "I need a logo for my bakery",
        "Can you make a picture of what my character looks like?",
        "Paint the harbour at dawn in watercolour",
        "Create a poster for Saturday's concert",
        "Sketch a map of the northern kingdom",
        "Illustrate this scene for the children's book",
        "Design some cover art for the album",
        "Show me a photorealistic render of a glass cabin in the woods",
        "A banner for the blog post, wide and minimal, please",
        "Make me a pixel art avatar",
    ),
)

EDIT = ToolSpec(
    name="image_edit",
    description="Change an image that was made earlier: add, remove, recolour or restyle something in it.",
    parameters={
        "type": "object",
        "properties": {
            "prompt": {**_PROMPT, "description": "What to change."},
            "image": {"type": "string", "maxLength": 500, "description": "Its id. Leave out for the latest."},
        },
        "required": ["prompt"],
        "additionalProperties": False,
    },
    service="images",
    run=_edit,
    writes_to=_writes_to,
    setup_hint=_setup_hint,
    seconds=_SECONDS,
    examples=(
        "Edit the image so that it is night",
        "Make the sky in that picture purple",
        "Remove the background from the logo",
        "Add a red scarf to the fox in the drawing",
        "Same picture, but in black and white",
        "Can you brighten the last image a little?",
        "Take the people out of that photo",
        "Turn the illustration into an oil painting",
        "Change the lettering on the poster to gold",
        "Retouch the portrait so that she is smiling",
        "Swap the car in the image for a bicycle",
        "Redo that one with warmer colours",
    ),
)
