"""A small labelled set, and the command that scores it."""

import io
import json

from django.core.management import call_command

MARKUP = "<script>throw 1</script>"
FACTS = {
    "key": ("The spare key is under the blue pot.", "Where did I say the spare key is?"),
    "beans": ("I planted broad beans by the shed.", "What did I plant by the shed?"),
    "ferry": ("The ferry to the island leaves at 9:40.", "Which boat takes us across the water?"),
    "dog": (f"My greyhound is called Biscuit. {MARKUP}", f"What is my greyhound called? {MARKUP}"),
}


def history(**changes):
    asked = [{"question": question, "evidence": [name], "category": "fact"} for name, (_, question) in FACTS.items()]
    both = {"question": "Where are the key and the beans?", "evidence": ["key", "beans"], "category": "two"}
    unanswerable = {"question": "What is my blood type?", "evidence": [], "category": "none"}
    notes = [{"id": name, "content": content} for name, (content, _) in FACTS.items()]
    return {"now": "2026-03-10T12:00:00Z", "notes": notes, "questions": [*asked, both, unanswerable]} | changes


def saved(folder, content=None):
    path = folder / "home.json"
    path.write_text(json.dumps(history() if content is None else content))
    return path


def printed(*arguments):
    output = io.StringIO()
    call_command("evaluate", *map(str, arguments), stdout=output, stderr=io.StringIO())
    return output.getvalue()


def evaluated(*arguments):
    return json.loads(printed(*arguments, "--json"))
