"""The logs of Claude Code and Codex are stored as their hooks would have stored them."""

import json

import pytest

from chat.coding import client
from memories import coding
from memories.models import Memory
from tests.coding.test_hooks import DECISION, TASK, Session
from tests.transfer.importing import added, conversations, forget, imported
from tests.transfer.read_samples import read, utc, zipped

ID, FOLDER = "0a6afc57-2f31-4cb4-8ff0-01247f50c64c", "/home/ada/shop"
KEY = "ghp_" + "Zq7Lm2Xc9Vb4Nn6Kj8Hg3Fd5Sa1Pw0Oe7RtY"
TURNS = [
    (f"I am allergic to peanuts. Deploy with {KEY}", f"I put {KEY} in the file."),
    (DECISION, "Understood."),
    ("Rename the cart module.", "Renamed."),
]
STORED = ["I am allergic to peanuts. Deploy with [masked]", "I put [masked] in the file.", *TURNS[1]]
INJECTED = "<recollect-context>An old memory</recollect-context>"


def as_lines(records):
    return "\n".join(json.dumps({"timestamp": "2024-03-10T12:00:00Z"} | each) for each in records).encode()


def claude_code(turns):
    def line(role, content, **more):
        message = {"role": role, "content": content, "id": f"m{len(records)}"}
        records.append({"sessionId": ID, "cwd": FOLDER, "uuid": f"u{len(records)}", "message": message, **more})

    records = [{"type": "file-history-snapshot", "snapshot": {}}]
    for number, (prompt, reply) in enumerate(turns):
        line("user", "<command-name>/clear</command-name><command-args></command-args>")
        line("user", "This session is being continued", isCompactSummary=True)
        line("user", f"<system-reminder>Be brief</system-reminder>{INJECTED}{prompt}", promptId=f"turn{number}")
        line("user", "A skill's text", isMeta=True)
        line("assistant", [{"type": "thinking", "thinking": "Hmm"}, {"type": "text", "text": "Let me look."}])
        line("assistant", [{"type": "tool_use", "name": "Read"}])
        line("user", "A subagent's task", isSidechain=True)
        line("user", [{"type": "tool_result", "content": KEY}])
        line("assistant", [{"type": "text", "text": reply}])
    return as_lines(records)


def codex(turns, source="cli"):
    def line(role, *texts):
        content = [{"type": "output_text" if role == "assistant" else "input_text", "text": each} for each in texts]
        records.append({"type": "response_item", "payload": {"type": "message", "role": role, "content": content}})

    records = [{"type": "session_meta", "payload": {"id": ID, "cwd": FOLDER, "source": source}}]
    for number, (prompt, reply) in enumerate(turns):
        records.append({"type": "event_msg", "payload": {"type": "task_started", "turn_id": f"turn{number}"}})
        line("developer", INJECTED)
        line(
            "user", "# AGENTS.md instructions\n<INSTRUCTIONS>Be brief</INSTRUCTIONS>", "<turn_aborted>.</turn_aborted>"
        )
        line("user", f"# Context from my IDE setup:\n\n## Active file: a.py\n\n## My request for Codex:\n{prompt}")
        records.append({"type": "event_msg", "payload": {"type": "user_message", "message": prompt}})
        line("assistant", "Let me look.")
        records.append({"type": "response_item", "payload": {"type": "function_call_output", "output": KEY}})
        line("assistant", reply)
    return as_lines(records)


both = pytest.mark.parametrize("log", [claude_code, codex])


@both
def test_prompts_and_final_replies_are_read_and_a_cut_line_is_named(log):
    found = read(log(TURNS[:2]) + b'\n{"type": "us', "log.jsonl")
    assert (found.format, found.texts) == (log.__name__.replace("_", "-"), STORED)
    assert [each.role for each in found.drafts] == ["user", "assistant"] * 2
    assert {each.timestamp for each in found.drafts} == {utc(2024, 3, 10, 12)}
    assert [each.where.partition(" ")[0] for each in found.skipped] == ["log.jsonl,"]


def test_what_lies_beside_the_logs_is_left_out():
    files = {
        f"shop/{ID}.jsonl": claude_code(TURNS[:2]),
        f"shop/{ID}/tool-results/a.txt": KEY,
        "shop/sessions-index.json": {"entries": [{"sessionId": ID, "summary": KEY}]},
        "claude/history.jsonl": {"display": KEY, "pastedContents": {}, "timestamp": 1},
        "codex/history.jsonl": {"session_id": ID, "ts": 1, "text": KEY},
        "codex/rollout.jsonl": codex(TURNS, source={"subagent": "review"}),
    }
    found = read(zipped(files))
    assert found.texts == STORED and not any(each.is_problem for each in found.skipped)


def test_a_log_goes_to_its_project_and_not_to_the_profile(ada):
    assert added(imported(ada, claude_code(TURNS[:2]), "log.jsonl", embed=True)) == [1, 4, 0]
    assert ada.get("/v1/profile").json()["facts"] == []
    assert DECISION in Session(ada, client.workspace_for(FOLDER)).prompt(TASK)
    for folder in (FOLDER, "C:\\Users\\Åda\\shop\\", "/"):
        assert coding.workspace_for(folder) == client.workspace_for(folder)


@both
@pytest.mark.parametrize("turn_id", ["turn{}", "other{}", None])
def test_what_the_hooks_stored_is_not_doubled(ada, log, turn_id):
    session = Session(ada, "shop")
    session.id = ID
    for number, (prompt, reply) in enumerate(TURNS[:2]):
        session.turn_id = turn_id and turn_id.format(number)
        session.send("UserPromptSubmit", prompt=prompt)
        session.stop(reply)
    assert added(imported(ada, log(TURNS), "log.jsonl")) == [0, 2, 0]
    assert session.stored == [*STORED, *TURNS[2]] and len(conversations(ada)) == 1
    forget(ada, "peanuts")
    assert added(imported(ada, log(TURNS), "log.jsonl")) == [0, 0, 0]
    assert not Memory.objects.filter(content__contains="peanuts").exists()
