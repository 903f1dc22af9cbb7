"""Plans a turn's answer: by SQL or search if either will do, or else with material for the model."""

from dataclasses import replace

from django.http import Http404

from accounts.access import Scope, scope_of
from accounts.confinement import is_same_workspace
from chat.naming import named_in
from chat.opening import Opened
from chat.plans import Plan, for_the_model, saying
from chat.reading import Reading
from chat.recalling import LISTED, recalled
from chat.types import Ask
from memories.retrieval.stopwatch import Stopwatch
from memories.secrets import known_secrets
from routing import ambient, formatting, gates, model_reranker, router
from routing.grammar.dialogue import is_small_talk
from routing.levels import material, recall
from routing.levels.dispatch import run_lookup
from routing.policy import Policy
from routing.router import Decision
from routing.types import Context


def no_head_start(ask: Ask) -> Context:
    return Context(Scope(ask.user, ()))


def head_start(ask: Ask, policy: Policy, stopwatch: Stopwatch, scope: Scope | None = None) -> Context:
    """The search that most turns need, made while the message is being committed. Both mostly wait for others."""
    if not ask.reads or not ask.message or is_small_talk(ask.message):
        return no_head_start(ask)
    context = Context(scope or scope_of(ask.user), policy=policy, stopwatch=stopwatch).within(ask.workspace)
    is_plain = router.commands_in(context, ask.message) or router.parse(context, ask.message)
    if policy.gate == "router" and not is_plain:
        recall.retrieve(context, ask.message, policy.context_memories)
    return context


def plan(context: Context, ask: Ask, opened: Opened, reading: Reading) -> Plan:
    """For every route but the orders."""
    decision = reading.decision
    if decision.route == "tool":  # its tools do the searching, so it is given only what a direct turn would be
        made = _plan(context, ask, opened, replace(reading, decision=replace(decision, route="direct")))
        answer = replace(made.answer, route="tool", explanation=decision.explanation)
    else:
        made = _plan(context, ask, opened, reading)
        answer = replace(made.answer, route=made.answer.route or decision.route)
    if opened.endpoints and (made.material is not None or ask.needs_model or not context.policy.auto_level):
        context.secrets.extend(known_secrets(opened.audience.profile))  # now, since building the prompt makes no query
    return replace(made, answer=answer)


def _plan(context: Context, ask: Ask, opened: Opened, reading: Reading) -> Plan:
    decision = reading.decision
    if decision.route == "clarify":
        question = f"You have notes on {decision.topic}. Shall I answer from your notes, or in general?"
        return Plan(saying("clarify", decision.level, question, decision.explanation))
    if reading.is_about_this_chat or not reading.query:
        return for_the_model(decision.route, decision.explanation, is_asked=reading.is_about_this_chat)
    may_look_up = decision.route != "direct" and not reading.is_follow_up
    if may_look_up and (looked_up := _look_up(context, ask, decision, opened.audience.workspace)):
        return looked_up
    if named := named_in(context, reading.query):
        return for_the_model("synthesize", "It names a memory.", named, is_asked=True)

    verdict = gates.GATES[context.policy.gate](
        context, gates.Question(ask.message, reading.query, decision, ask.writes)
    )
    if not verdict.retrieve:
        made = for_the_model(decision.route, verdict.reason)
    elif verdict.is_asked:
        made = recalled(context, ask, opened, replace(reading, query=verdict.query))
        made = replace(made, answer=made.answer.because(verdict.reason))
        if verdict.expanded and made.material:
            more = material.for_question(context, verdict.expanded)
            made = replace(made, material=material.joined(made.material, more))
    else:
        found = ambient.relevant(context, verdict.query)
        remark = f" {formatting.counted(len(found.hits), 'memory')} seemed relevant all the same." if found.hits else ""
        made = for_the_model(decision.route, verdict.reason + remark, found)
    if context.policy.model_reranks and opened.endpoints and made.material and len(made.material.hits) > 1:
        hits = model_reranker.rerank(context, reading.query, made.material.hits)
        made = replace(made, material=replace(made.material, hits=hits))
    return made


def _look_up(context: Context, ask: Ask, decision: Decision, confined_to: str | None) -> Plan | None:
    lookup = decision.lookup or router.parse(context, ask.message)
    if lookup is None:
        return None
    if confined_to and lookup.workspace and not is_same_workspace(ask.user, lookup.workspace, confined_to):
        refusal = f"This chat can read only the workspace {confined_to}."
        return Plan(saying("lookup", 1, refusal, decision.explanation)) if lookup.is_certain else None
    lookup = replace(lookup, workspace=lookup.workspace or confined_to)  # so that a count says what it covers
    try:
        if lookup.operation in ("summarize", "explain"):
            material.named(context, lookup.ids)  # refuses one that is missing
            return for_the_model("synthesize", decision.explanation, named_in(context, "", lookup.ids), is_asked=True)
        answer = run_lookup(context, lookup, LISTED)
    except Http404 as error:
        return Plan(saying("lookup", 1, str(error), decision.explanation)) if lookup.is_certain else None
    return Plan(answer.because(decision.explanation)) if answer else None
