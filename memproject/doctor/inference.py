"""Checks of the encoder and the language model. `stored` says whether the database's choices can be read."""

from collections.abc import Callable, Iterator

from django.conf import settings

from inference.downloads import model_folder
from inference.encoder import encoder_name, load_encoder
from inference.llm import configuration
from inference.llm.connection_test import diagnose
from inference.models import ChosenModel
from inference.reranker import relevance_logits
from memories.indexing.maintenance import stale_passages
from memproject import instance
from memproject.doctor.findings import Finding, State, first_line
from memproject.launcher import local_model, server


def _tried(name: str, use: Callable[[], object]) -> Finding:
    folder = model_folder(name)
    if not folder.exists():
        return Finding(State.NOTE, f"{name} is not downloaded yet.", "The next `serve` fetches it from huggingface.co.")
    try:
        use()
    except Exception as error:  # the runtimes' errors share no base class
        remedy = f"Delete {folder}, and the next `serve` fetches it again."
        return Finding(State.FAILURE, f"{name} does not run ({first_line(error)}).", remedy)
    return Finding(State.OK, f"{name} runs.")


def _encoder(name: str) -> Finding:
    return _tried(name, lambda: load_encoder(name).encode_query("ready"))


def encoder(*, stored: bool) -> Iterator[Finding]:
    yield _encoder(encoder_name() if stored else settings.RECOLLECT_ENCODER)
    if stored and (stale := stale_passages().count()):
        detail = f"Passages that it has yet to embed, found only by keyword: {stale:,}."
        yield Finding(State.WARNING, detail, "Leave it to the worker, or run `reindex`.")


def tool_encoder() -> Iterator[Finding]:
    yield _encoder(settings.RECOLLECT_TOOL_ENCODER)


def reranker() -> Iterator[Finding]:
    yield _tried(settings.RECOLLECT_RERANKER, lambda: relevance_logits("ready", ["ready"]))


def language_model(*, stored: bool) -> Iterator[Finding]:
    if endpoints := configuration.from_environment():
        for endpoint in endpoints:
            yield _asked(endpoint, "Check OPENAI_BASE_URL, OPENAI_API_KEY and RECOLLECT_MODEL.")
    elif stored and (choices := list(ChosenModel.objects.all())):
        yield from map(_chosen, choices)
    elif settings.RECOLLECT_MODEL:
        yield Finding(State.WARNING, "RECOLLECT_MODEL is set, but no server.", "Set OPENAI_BASE_URL or OPENAI_API_KEY.")
    elif settings.OPENAI_BASE_URL:
        yield Finding(State.WARNING, "OPENAI_BASE_URL is set, but no model.", "Set RECOLLECT_MODEL.")
    else:
        detail = "None is chosen" if stored else "The environment names none"
        remedy = "Choose one at /settings/model, or run `serve --local-model`."
        yield Finding(State.NOTE, f"{detail}. Everything but generation works without.", remedy)


def _chosen(chosen: ChosenModel) -> Finding:
    endpoint = configuration.endpoint_of(chosen)
    if chosen.sealed_key and not endpoint.api_key:
        remedy = f"Put the original {instance.secret_key_path()} back, or enter the key again at /settings/model."
        return Finding(State.WARNING, f"The key for {chosen.name} was saved under another secret key.", remedy)
    if not chosen.is_local:
        return _asked(endpoint, "Change it at /settings/model.")
    if server.is_serving():
        return _asked(endpoint, f"See /settings/model and {local_model.log_path()}.")
    return Finding(State.NOTE, f"{chosen.name} is not running.", "`serve` starts it.")


def _asked(endpoint: configuration.Endpoint, remedy: str) -> Finding:
    diagnosis = diagnose(endpoint)
    if diagnosis.works:
        return Finding(State.OK, diagnosis.message)
    return Finding(State.WARNING, f"{endpoint.name}: {diagnosis.message}", f"{remedy} Search works meanwhile.")
