"""Writes the reply that a plan calls for: its ready answer, the results of tools, or a model's text."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NoReturn

from chat import long_messages
from chat.agents import notices
from chat.agents.definitions import Agent
from chat.agents.loop import AgentLoop
from chat.agents.selection import AgentSetup
from chat.agents.tool_runner import ToolRunner
from chat.events import Event, present_hits, present_kos
from chat.prompt import Prompt, PromptInputs, Role, build
from chat.reading import read_in_parts
from chat.stream import Reply, ReplyWriter, TooLong
from chat.types import TurnContext
from core import executors
from inference.llm.errors import EmptyReply, ModelFailure, Rejected
from inference.llm.redaction import disclosing, strings_in
from inference.llm.streaming import Finished
from memories.ids import memory_pk
from memories.retrieval.pipeline import Hit
from nlp.terms import query_terms
from routing import formatting
from routing.context.types import Material
from routing.grammar.clauses import is_pasted
from routing.grammar.dialogue import is_small_talk
from routing.levels import generate
from routing.types import Answer, Context
from routing.wording import is_statement

_MAX_UNCITED = 3  # sources of a reply that cites none
_LIKELY_USED = 0.1  # a memory's score, from which it is taken for a source of a reply that shows no other sign
_STILL_WORKS = "I can still remember what you tell me, and answer questions about it."
_NOT_READ = "(What was attached was neither read nor stored. Reading it needs a language model.)"
_NO_CLIENT_TOOLS = "(This model cannot call tools, so it answers without those of your app.)"


class Responder:
    def __init__(
        self,
        context: Context,
        chat: TurnContext,
        setup: AgentSetup,
        inputs: PromptInputs,
        reply: Reply,
        emit: Callable[[Event], None],
    ) -> None:
        self._context, self._chat, self._setup, self._inputs = context, chat, setup, inputs
        self._plan, self._reply, self._emit = inputs.plan, reply, emit
        self._writer = ReplyWriter(reply, emit, self._was_given, is_bare=chat.request.is_for_a_program)
        self.work = ToolRunner(setup.caller, emit)
        self._fitted = long_messages.fitted(chat, context.policy)
        self._prompt: Prompt | None = None
        self._loop: AgentLoop | None = None
        self._fallback: dict[str, Any] = {}  # the answer's fields, if the model failed
        self._client_calls: Sequence[dict[str, Any]] = ()
        self._has_sent_domain = False

    async def run(self) -> None:
        reply, setup = self._reply, self._setup
        if self._plan.material is None:
            self._send_context(reply.answer.sources, ())
            self._writer.say(reply.answer.text)
            self._say_all(self._unused())
            return
        reply.behind_work = [pk for hit in self._plan.material.work for pk in hit.given]
        if (setup.calls or setup.confirmed) and await self._run_calls():
            self._say_all(notices.results(self.work.outcomes))
        else:
            try:
                await self._generate()
            except TooLong:
                reply.finish_reason = "length"
            except ModelFailure as failure:
                if self._is_an_error(failure):
                    raise
                await self._fall_back(failure)
        limit = self._loop.limit if self._loop else ""
        self._say_all(self._unused())
        self._say_all(notices.closing_remarks(setup, self.work, reply.text, by_model=bool(reply.model), limit=limit))
        if self._client_calls:
            self._emit(Event("tool", {"calls": list(self._client_calls)}))

    def _is_an_error(self, failure: ModelFailure) -> bool:
        """Otherwise the reply does without the model, and says so."""
        chat, request = self._chat, self._chat.request
        if self.work.outcomes:  # an error would make clients send the request again
            return False
        is_clients_fault = isinstance(failure, Rejected) and bool(request.options or request.model)
        is_for_client_tools = bool(chat.client_tools) and not self._plan.asks_for_memory
        return bool(self._reply.model) or chat.needs_model or is_clients_fault or is_for_client_tools

    def _unused(self) -> list[str]:
        """Names what came with the request, and did not reach a model."""
        chat = self._chat
        if self._loop and self._loop.has_dropped_client_tools:
            return [_NO_CLIENT_TOOLS]
        may_be_about_it = self._plan.route in ("direct", "recall", "synthesize")
        return [_NOT_READ] if chat.request.has_attachments and may_be_about_it and not chat.endpoints else []

    async def _run_calls(self) -> bool:
        """Runs a plain command's calls, or the confirmed ones. Returns whether their results are the whole reply."""
        setup, work = self._setup, self.work
        self._send_context((), ())
        await (work.confirm(setup.confirmed) if setup.confirmed else work.run(setup.calls))
        if not self._chat.endpoints or self._forgotten():  # the loaded history still holds what was forgotten
            return True
        is_unfinished = setup.confirmed and setup.steps > 1 and not work.failures
        return not (is_unfinished or any(outcome.is_down for outcome in work.outcomes))

    async def _prompt_for(self, agent: Agent) -> Prompt:
        return await executors.run(build, self._context, self._fitted, self._inputs, Role.of(agent, self._setup))

    def _was_given(self, memory_id: str) -> bool:
        """An earlier reply in the history, or a memory's own text, may hold an id too."""
        if any(hit.memory.public_id == memory_id for hit in (*self._reply.given, *self.work.sources)):
            return True
        texts = strings_in(self._prompt.messages if self._prompt else [], ("content", "text"))
        texts += [outcome.result.text for outcome in self.work.outcomes]
        return any(memory_id in generate.CITATION.findall(text) for text in texts)

    async def _generate(self) -> None:
        reply, writer, endpoints = self._reply, self._writer, self._chat.endpoints
        if endpoints and self._fitted is not self._chat:
            reply.add_notice(long_messages.NOTICE)
        prompt = await self._prompt_for(self._setup.lead)
        if with_notes := await read_in_parts(self._context, self._chat, self._inputs, prompt, self._emit):
            self._inputs = with_notes
            prompt = await self._prompt_for(self._setup.lead)
        self._prompt = prompt
        reply.given = [*prompt.recalled, *prompt.anchors, *reply.answer.sources]
        self._send_context(prompt.recalled, prompt.anchors)
        self._emit(Event("workflow", {"step": "planning" if self._setup.needs_tools else "writing"}))
        writer.model = endpoints[0].name if endpoints else ""
        self._loop = AgentLoop(self._setup, self.work, writer, self._context.policy, endpoints, self._prompt_for)
        with self._context.stopwatch.stage("model"), disclosing(prompt.disclosure):
            ending = await self._loop.lead(prompt, dict(self._chat.request.options))
        if ending is None:
            return
        is_empty = not reply.text.strip()
        writer.finish(ending)
        self._client_calls = ending.tool_calls if "tools" in self._chat.request.options else ()
        outcomes, has_text = self.work.outcomes, bool(reply.text.removeprefix(writer.preface()).strip())
        if not (has_text or self._client_calls or ending.refusal or outcomes):
            raise EmptyReply  # it wrote only a call that nobody offered, or a citation that it made up
        self._pass_on_fields(ending)
        if self._client_calls:  # the client resends only this text, so it tells the model too what has been done
            self._say_all(notices.results([each for each in outcomes if each.result.changes]))
        else:
            reply.finish_reason = "stop" if ending.reason == "tool_calls" else ending.reason
            self._say_all(notices.results(outcomes) if is_empty else [])
        found = self._inputs.plan.material
        if found and found.remark and not (self._client_calls or self._chat.needs_model):
            self._say_all([found.remark])

    def _pass_on_fields(self, ending: Finished) -> None:
        """Only the clients of OpenAI's APIs read more of a reply than its text."""
        if not self._chat.request.messages:
            self._say_all([ending.refusal] if ending.refusal else [])
        elif ending.extra:
            self._emit(Event("workflow", {"step": "extra", "fields": ending.extra}))

    async def _fall_back(self, failure: ModelFailure) -> None:
        reply, setup, work = self._reply, self._setup, self.work
        reply.degraded = True
        if not reply.model:
            self._prompt, reply.given = None, ()
        is_at_hand = self._plan.material and self._plan.material.digest  # a document that needs no tool to be read
        if (setup.needs_tools and not is_at_hand) or work.outcomes:
            if not work.outcomes and (calls := notices.calls_without_model(setup)):
                await work.run(calls)
            self._say_all(notices.without_model(setup, work, str(failure)))
        else:
            self._fallback = await executors.run(self._without_model, failure)
            self._writer.say(self._writer.preface() + self._fallback["text"])

    def _without_model(self, failure: ModelFailure) -> dict[str, Any]:
        def fail() -> NoReturn:
            raise failure

        request, overview, found = self._chat.request, self._inputs.overview, self._plan.material or Material()
        apology = f"No answer was written, because {failure}."
        sources: Sequence[Hit] = ()
        if overview:
            text = "\n".join([f"{apology} These are the main points so far:\n", *(f"- {line}" for line in overview)])
        elif self._is_stored() and is_pasted(request.message):
            text = f"I have saved that text, and can answer questions about it. I cannot say more, because {failure}."
        elif self._is_only_told():
            text = f"I will remember that. I cannot say more, because {failure}."
        elif self._plan.asks_for_memory:
            quoted = generate.write(self._context, "chat", replace(found, hits=found.hits or found.quotable), fail)
            text, sources = quoted.text, quoted.sources
        elif is_small_talk(request.message):
            text = f"I am listening, but cannot make conversation, because {failure}. {_STILL_WORKS}"
        elif sources := found.quotable:
            quotes = formatting.quotes(self._context, sources)
            text = "\n\n".join([f"{apology} This may be of use:", *found.findings, quotes])
        else:
            text = f"{apology} {_STILL_WORKS}"
        return {
            "text": text,
            "explanation": f"{self._plan.explanation} {apology}".strip(),
            "sources": sources,
            "confidence": found.confidence if sources else 0.0,
            "ranking": found.ranking,
        }

    def _is_stored(self) -> bool:
        return self._chat.request.writes and (self._plan.route == "direct" or not self._plan.asks_for_memory)

    def _is_only_told(self) -> bool:
        request = self._chat.request
        if not self._is_stored():
            return False
        try:
            return is_statement(self._context, request.message)
        except Exception:  # the encoder is down, which routing has already reported
            return False

    def _say_all(self, paragraphs: Sequence[str]) -> None:
        for paragraph in paragraphs:
            self._writer.pause()
            self._writer.say(paragraph)

    def _send_context(self, memories: Sequence[Hit], anchors: Sequence[Hit]) -> None:
        scope, setup = self._chat.scope, self._setup
        shown = {"memories": present_hits(memories, scope), "anchors": present_hits(anchors, scope)}
        self._emit(Event("context", shown | {"kos": present_kos(self._chat.kos), "notice": self._reply.notice or None}))
        if setup.domains and not self._has_sent_domain:
            self._emit(Event("domain", {"domains": list(setup.domains), "agent": setup.lead.name}))
        self._has_sent_domain = True

    def _forgotten(self) -> list[int]:
        results = (each.result for each in self.work.outcomes if each.call.name == "memory_forget")
        return [pk for result in results for each in result.data.get("ids", ()) if (pk := memory_pk(each))]

    def finish(self) -> None:
        """Completes the reply, whether the turn ended, failed or was stopped."""
        reply, work, setup = self._reply, self.work, self._setup
        forgotten = self._forgotten()
        from_tools = [] if forgotten else work.sources
        reply.answer = self._final_answer(from_tools)
        reply.given = [*reply.given, *from_tools]
        reply.activity, reply.changes, reply.images = work.activity, work.changes, work.images
        reply.waiting = [*reply.waiting, *(outcome.id for outcome in work.waiting if outcome.id)]
        reply.keeps_question |= bool(self._loop and self._loop.keeps_message)
        reply.forgotten = [*reply.forgotten, *forgotten]
        reply.degraded |= bool(setup.missing) or any(each.is_down or each.result.degraded for each in work.outcomes)

    def _final_answer(self, from_tools: Sequence[Hit]) -> Answer:
        reply, work, domains = self._reply, self.work, self._setup.domains
        fields: dict[str, Any] = {"sources": reply.answer.sources, **self._fallback}
        if self._prompt and reply.model:
            fields |= self._written_by_model(self._prompt, from_tools)
        elif work.outcomes:
            fields |= {"text": reply.text, "sources": from_tools, "considered": from_tools}
        if work.waiting:  # the confirmation quotes these memories, so it must be forgotten with them
            quoted = [hit for outcome in work.waiting for hit in outcome.result.sources]
            fields["sources"] = _distinct([*fields["sources"], *quoted])
        if self._plan.route == "tool" and work.outcomes:
            fields["level"] = 3 if reply.meter.tokens else 2 if from_tools else 1
        steps = len(work.outcomes) + (self._loop.delegations if self._loop else 0)
        return self._plan.as_answer(**fields, domain=domains[0] if domains else "", steps=steps)

    def _written_by_model(self, prompt: Prompt, from_tools: Sequence[Hit]) -> dict[str, Any]:
        """The sources are what the model cited. Small models cite nothing, so then shared words decide, or the rank."""
        plan, text, message = self._plan, self._reply.text, self._fitted.request.message
        known = {hit.memory.pk for hit in from_tools}
        recalled = [*from_tools, *(hit for hit in prompt.recalled if hit.memory.pk not in known)]
        asks_for_memory = plan.asks_for_memory or bool(from_tools)
        by_id = {hit.memory.public_id: hit for hit in (*prompt.anchors, *recalled)}
        sources = [by_id[each] for each in dict.fromkeys(generate.CITATION.findall(text)) if each in by_id]
        if not sources and not generate.says_nothing(text):
            used = _repeated_in(text, message, recalled) if asks_for_memory else []
            anchors = _repeated_in(text, message, prompt.anchors)
            strong = [hit for hit in recalled if (hit.score or 1) >= _LIKELY_USED]
            likely = [] if asks_for_memory and anchors else strong
            sources = _distinct([*(used or likely)[:_MAX_UNCITED], *anchors])
        origin = (
            f" from {formatting.counted(len(_distinct(recalled)), 'memory')}" if asks_for_memory and recalled else ""
        )
        found = plan.material or Material()
        return {
            "text": text,
            "explanation": f"{plan.explanation} A language model wrote it{origin}.".strip(),
            "sources": sources,
            "considered": recalled,
            "confidence": found.confidence,
            "ranking": found.ranking,
        }


def _distinct(hits: Sequence[Hit]) -> list[Hit]:
    return list({hit.memory.pk: hit for hit in hits}.values())


def _repeated_in(text: str, message: str, hits: Sequence[Hit]) -> list[Hit]:
    """The hits of which the text repeats a good share of the terms, not counting those in the user's message."""
    written, asked = set(query_terms(text)), set(query_terms(message))
    own_terms = [(hit, set(query_terms(hit.excerpt)) - asked) for hit in hits]
    return [hit for hit, terms in own_terms if terms and len(terms & written) >= min(len(terms) / 3, 4)]
