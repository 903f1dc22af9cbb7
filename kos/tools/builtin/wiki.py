"""The wiki's tools, as models and the ranker see them."""

from typing import Any

from kos.tools.types import BuiltIn
from kos.wiki.models import LONGEST_PATH
from kos.wiki.tools import read, write
from memories.api.fields import LONGEST_CONTENT, LONGEST_QUERY


def _text(description: str, longest: int = LONGEST_PATH, *, may_be_empty: bool = False) -> dict[str, Any]:
    return {"type": "string", "description": description, "minLength": int(not may_be_empty), "maxLength": longest}


def _takes(required: dict[str, Any], **optional: Any) -> dict[str, Any]:
    return {"type": "object", "properties": required | optional, "required": list(required)}


_TITLE = {"title": _text("The page's title")}

TOOLS: list[BuiltIn] = [
    BuiltIn(
        "kb_search",
        "Search the user's wiki pages and notes for a subject. Gives the best passages.",
        _takes(
            {"query": _text("What to look for", LONGEST_QUERY)},
            limit={"type": "integer", "description": "How many passages", "minimum": 1, "maximum": 100},
        ),
        "wiki",
        read.kb_search,
        only_reads=True,
        is_cached=True,
        examples=(
            "Search my notes on supplier contracts",
            "Look through the wiki for anything about onboarding",
            "Find the page where we describe the backup procedure",
            "Is there something in the knowledge base on rate limits?",
            "Which of my pages mention sourdough?",
            "Dig up my research on soil drainage",
            "Check our docs for the refund policy",
            "search the vault for kubernetes ingress",
            "Pull up whatever I wrote about the northern kingdom",
            "Look up customer interviews in my notes",
            "Find documents about last year's audit",
            "Does the team wiki say anything about parental leave?",
        ),
    ),
    BuiltIn(
        "kb_read",
        "Read one wiki page by its title, whole or just the section under one heading.",
        _takes(_TITLE, heading=_text("Only this section", may_be_empty=True)),
        "wiki",
        read.kb_read,
        only_reads=True,
        is_cached=True,
        examples=(
            "Open the page Release checklist",
            "Show me the wiki page on our brand voice",
            "Read my Reading list page",
            "What does the Deployment page say?",
            "Show the Risks section of the Roadmap page",
            "Bring up the article called House rules",
            "display [[Meeting notes]]",
            "Give me the full text of the Packing list page",
            "Read me the part under Ingredients in the Ramen page",
            "Let me see the document titled Q3 goals",
            "View the entry for Captain Imre in the wiki",
            "Print the contents of my Glossary page",
        ),
    ),
    BuiltIn(
        "kb_write",
        "Write a wiki page in Markdown: create one, append to one, or replace its text. Use it to save a draft, "
        "story or document. Link to other pages as [[Title]].",
        _takes(
            _TITLE | {"content": _text("The whole text to write, in Markdown", LONGEST_CONTENT, may_be_empty=True)},
            mode={"type": "string", "enum": ["create", "append", "replace"], "description": "Default: create"},
            workspace=_text("Only if the user names one", 251, may_be_empty=True),
            version={"type": "integer", "description": "Leave out"},
        ),
        "wiki",
        write.kb_write,
        concern=write.concern,
        writes_to=write.writes_to,
        examples=(
            "Create a page called Garden layout",
            "Save this as a wiki page",
            "Add a line about the new VPN to the Onboarding page",
            "Write that up in the knowledge base",
            "Draft an announcement and keep it in my wiki",
            "Append these decisions to the Architecture page",
            "Replace the text of the Menu page with this",
            "Start a new article on medieval trade routes",
            "Document this fix so that the team can find it",
            "Turn our discussion into a page",
            "Update the Contacts page with the plumber's number",
            "Draft a short story from these notes and save it",
        ),
    ),
    BuiltIn(
        "kb_list",
        "List the titles of the user's wiki pages: all, or those with a tag, or in a folder.",
        _takes(
            {},
            prefix=_text("How the title or folder begins", may_be_empty=True),
            tag=_text("A tag that they have", may_be_empty=True),
        ),
        "wiki",
        read.kb_list,
        only_reads=True,
        is_cached=True,
        examples=(
            "List my wiki pages",
            "What pages do I have?",
            "Show all pages tagged recipe",
            "What is in the knowledge base?",
            "Give me an index of the wiki",
            "Which pages are in the projects folder?",
            "How many pages does my wiki have?",
            "List the articles whose titles start with Meeting",
            "browse my vault",
            "Show a table of contents of our docs",
            "Everything with the tag #draft, please",
            "Name all the documents in this workspace",
        ),
    ),
    BuiltIn(
        "kb_synthesize",
        "Combine what several wiki pages and notes say on a question into one summary that cites them.",
        _takes({"query": _text("The question or subject", LONGEST_QUERY)}),
        "wiki",
        read.kb_synthesize,
        only_reads=True,
        seconds=120,
        examples=(
            "Summarize what the wiki says about hiring",
            "Pull my pages on sleep together into one overview",
            "Give me a briefing on the migration from our docs",
            "Synthesize my research on heat pumps",
            "What is the big picture across my pages about the campaign?",
            "Compare what the different pages say about caching",
            "Condense the knowledge base on security into a paragraph",
            "What themes run through my reading notes in the vault?",
            "Digest everything documented about the outage",
            "Combine the interview pages into key findings",
            "Sum up our documentation on billing, with sources",
            "Where do my articles on nutrition agree and disagree?",
        ),
    ),
    BuiltIn(
        "kb_cross_reference",
        "Show how a wiki page is connected: its links, its backlinks, and related pages that could be linked.",
        _takes(_TITLE),
        "wiki",
        read.kb_cross_reference,
        only_reads=True,
        is_cached=True,
        examples=(
            "What links to the Roadmap page?",
            "Show the backlinks of Stoicism",
            "Which pages are related to Customer personas?",
            "Cross-reference the Budget page",
            "How is the Dragons article connected to the rest of the wiki?",
            "Suggest links for my Compost page",
            "What does the API design page link to?",
            "Find pages similar to the one on habit forming",
            "Who references [[Style guide]]?",
            "Are there unlinked mentions of Project Heron?",
            "Show the neighbours of that page in the graph",
            "Is the Insurance page an orphan?",
        ),
    ),
]
