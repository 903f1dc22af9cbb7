"""`/v1/hooks/agent`: takes and answers the hooks of Claude Code and Codex."""

from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import scope_for_adding, scope_of
from accounts.authentication import user_of
from accounts.confinement import confined_to
from accounts.models import User
from chat.coding import context, sessions
from chat.coding.sessions import Session
from core.api.fields import Body, StrictSerializer, Text
from core.api.views import ApiView
from memories.api.fields import MAX_CONTENT_CHARS, WorkspaceName
from memories.coding import workspace_for
from memories.selectors import visible_conversations

_PROMPT, _STOP = "UserPromptSubmit", "Stop"
_OPTIONAL: dict[str, Any] = {"required": False, "allow_null": True, "allow_blank": True}


class HookQuery(StrictSerializer):
    workspace = WorkspaceName(help_text="The project's. Default: one named after `cwd`.")


class HookSerializer(Body):
    hook_event_name = Text(max_length=100, help_text=f"`{_PROMPT}` or `{_STOP}`. Other events are ignored.")
    session_id = Text(max_length=255)
    cwd = Text(max_length=4096, **_OPTIONAL)
    prompt_id = Text(max_length=255, **_OPTIONAL)
    turn_id = Text(max_length=255, **_OPTIONAL)
    agent_id = Text(max_length=255, help_text="A subagent's events are ignored.", **_OPTIONAL)
    prompt = Text(max_length=MAX_CONTENT_CHARS, **_OPTIONAL)
    last_assistant_message = Text(max_length=MAX_CONTENT_CHARS, **_OPTIONAL)


def _workspace_by_folder(user: User, event: dict[str, Any]) -> str:
    """A session stays where it began, though the agent changes its folder."""
    scope = scope_for_adding(user).own_unless_named(None)
    if known := visible_conversations(scope).filter(external_id=event["session_id"]).first():
        return scope.names[known.workspace_id]
    if not event.get("cwd"):
        raise ValidationError({"workspace": "Name the project's workspace in the address, or send `cwd`."})
    return workspace_for(event["cwd"])


class AgentHook(ApiView):
    @extend_schema(parameters=[HookQuery], request=HookSerializer, responses=OpenApiTypes.OBJECT, tags=["chat"])
    def post(self, request: Request) -> Response:
        """Store a coding agent's prompt or reply, with credentials masked. A prompt gets what bears on it, or `{}`."""
        user, named, event = user_of(request), self.read_query(HookQuery).get("workspace"), self.read(HookSerializer)
        name, turn_id = event["hook_event_name"], event.get("prompt_id") or event.get("turn_id") or None
        text = {_PROMPT: event.get("prompt"), _STOP: event.get("last_assistant_message")}.get(name)
        if not text or event.get("agent_id"):
            return Response({})
        workspace = named or confined_to(user) or _workspace_by_folder(user, event)
        session = Session.in_workspace(user, event["session_id"], workspace)
        if not (said := session.capture(text)).text:
            return Response({})
        if name == _STOP:
            sessions.add_reply(session=session, reply=said, turn_id=turn_id)
            return Response({})
        told = context.for_prompt(scope_of(user), workspace, said.text, session.in_view())
        sessions.add_prompt(
            session=session, prompt=said, turn_id=turn_id, given=[hit.memory.pk for hit in told.sources]
        )
        output = {"hookEventName": _PROMPT, "additionalContext": told.text}
        return Response({"hookSpecificOutput": output} if told.text else {})
