"""Commands on the wiki."""

import re
from datetime import date

from kos.tools.types import Call
from routing.grammar.commands.phrases import BODY, CALLED, NAME, SHOW, WHAT_IS, body_in, call, form, name_in, unquoted
from routing.grammar.words import pattern

_WIKI = r"(?:my |the |our )?(?:wiki|knowledge ?base|kb)"
_IN_WIKI = rf"(?: (?:in|on|to|from) {_WIKI})?"
_PAGE = (
    rf"(?:(?:the |my |our )?(?:wiki )?page (?:{CALLED} |(?:about|on|for) )?(?P<title>{NAME})|"
    rf"(?:the |my |our )?(?P<title2>{NAME}) (?:wiki )?page|(?P<title3>\[\[[^\[\]\n]{{1,200}}\]\])){_IN_WIKI}"
)
# Books and websites have pages too.
_NOT_A_WIKI_PAGE = pattern(
    r"^(?:(?:home|web|login|log-in|landing|front|first|second|last|next|previous|current|same|whole|title|settings|"
    r"checkout|sign-?up|error|404|wiki|source|numbers?|count|one|two|three)$|"
    r"(?:an?|this|that|of|in|at|from|with|where|to|\d{1,3})\b)|\b(?:everything|titles)\b|"
    r"\b(?:wikipedia|facebook|instagram|linkedin|github|website|html|man|https?|www)\b|\.(?:com|org|net|io)\b"
)
_DESCRIBED = pattern(
    r"\b(?:about|with|that|which|where|from|using|containing|covering|based on|in "
    r"(?:html|react|\w+ workspace|workspace)|"
    r"(?:summari[sz]|describ|explain|list|compar|outlin|show)ing|(?:for|on|of) (?:my|our|the))\b|,"
)
_TO_BE_WRITTEN = pattern(
    r"^(?:an?|the|my|our|some|more|another|\d+|two|three|links?|details?|info\w*|notes?|examples?) |^\S+$"
)


def _title(found: re.Match[str]) -> str | None:
    return name_in(found["title"] or found["title2"] or found["title3"], _NOT_A_WIKI_PAGE)


@form(
    rf"(?:(?:create|make|add|start|save) (?:me )?(?:an? )?(?:new )?(?:empty |blank )?|new )(?:wiki )?page{_IN_WIKI}"
    rf"(?:,? {CALLED}:? |: | (?=[\"“]))(?P<title>{NAME}){_IN_WIKI}(?:{BODY})?"
)
@form(
    rf"(?:create|make|add|write|save) (?:an? )?(?:new )?(?:wiki )?page (?:{CALLED}|about|on) "
    rf"(?P<title>{NAME})(?!:)(?:{BODY})"
)
@form(rf"write (?:an? )?(?:new )?(?:wiki )?page {CALLED} (?P<title>{NAME})(?:{BODY})")
@form(rf"(?:create (?:an? )?(?:new )?|new )(?:wiki )?page (?P<title>(?-i:[A-Z])(?:{NAME}))(?:{BODY})?")
def _create(found: re.Match[str], today: date) -> list[Call] | None:
    content = body_in(found["body"]) if found["body"] else ""
    return call("kb_write", title=name_in(found["title"], _DESCRIBED), content=content, mode="create")


@form(rf"(?:append|add)(?: this| the following)?(?: text| line)? to (?:the end of )?{_PAGE}(?:{BODY})")
@form(rf"(?:append|add)(?: the (?:text|line))? (?P<body>[\"“'].{{1,2000}}[\"”']) to (?:the end of )?{_PAGE}")
def _append(found: re.Match[str], today: date) -> list[Call] | None:
    return call("kb_write", title=_title(found), content=body_in(found["body"]), mode="append")


@form(
    rf"append (?!an? |some |more |the (?!text |line ))(?:the (?:text|line) )?(?P<body>.{{1,400}}?) to "
    rf"(?=the |my |page |\[\[){_PAGE}"
)
@form(rf"add (?P<body>[^\n:]{{1,400}}?) to (?=(?:the|my) (?-i:[A-Z])|.* wiki page$|\[\[){_PAGE}")
def _append_unquoted(found: re.Match[str], today: date) -> list[Call] | None:
    return _append(found, today) if name_in(found["body"], _TO_BE_WRITTEN, max_words=40) else None


@form(rf"(?:replace|overwrite) (?:the (?:text|contents?) of )?{_PAGE}(?:{BODY})")
def _replace(found: re.Match[str], today: date) -> list[Call] | None:
    return call("kb_write", title=_title(found), content=body_in(found["body"]), mode="replace")


@form(
    rf"(?:{SHOW}|what are) (?:all )?(?:of )?(?:(?:my|our) (?:wiki )?pages|(?:the )?wiki pages|pages){_IN_WIKI}"
    r"(?: tagged(?: with| as)? #?(?P<tag>[\w/-]+))?"
)
@form(rf"{SHOW} (?:all )?(?:of )?the pages (?:in|of) {_WIKI}|{WHAT_IS} in {_WIKI}|list {_WIKI}")
@form(rf"(?:what|which) (?:wiki )?pages (?:do i have{_IN_WIKI}|are (?:there )?in {_WIKI})")
def _list(found: re.Match[str], today: date) -> list[Call] | None:
    tag = found.groupdict().get("tag")
    return call("kb_list", **({"tag": tag} if tag else {}))


@form(rf"(?:search|look)(?: in| through)? (?:{_WIKI}|my (?:wiki )?pages)(?: for| about|:) (?P<query>{NAME})")
@form(rf"(?:search for|search|look up|look for|find) (?P<query>{NAME}) (?:in|on) {_WIKI}")
@form(rf"(?:find|search(?: for)?) (?:my |wiki |my wiki )pages (?:about|on|mentioning) (?P<query>{NAME})")
def _search(found: re.Match[str], today: date) -> list[Call] | None:
    return call("kb_search", query=name_in(found["query"]))


_LINKING = (
    r"(?:what links|(?:what|which) (?:wiki )?pages link|"
    rf"(?:(?:{SHOW}|what are) )?(?:the |all )?(?:backlinks|pages (?:that link|linking))) (?:to|for|of)"
)


@form(rf"{_LINKING} {_PAGE}")
@form(rf"{_LINKING} (?P<title>{NAME}){_IN_WIKI}(?P<title2>)(?P<title3>)")
def _backlinks(found: re.Match[str], today: date) -> list[Call] | None:
    title = _title(found)
    is_question = (
        title and not unquoted(found["title"] or "") and re.search(r"\b(?:should|do|can|are|is|page)\b", title)
    )
    return None if is_question else call("kb_cross_reference", title=title)


@form(rf"(?:{SHOW}|{WHAT_IS} (?:on|in)) {_PAGE}")
@form(rf"(?:open|show|read)(?: me)? (?P<title>{NAME}) (?:in|from) {_WIKI}(?P<title2>)(?P<title3>)")
@form(rf"what does {_PAGE} say")
def _read(found: re.Match[str], today: date) -> list[Call] | None:
    is_for_a_part = re.search(r"(?i)\b(?:section|chapter|part)(?: \d+)? (?:of|in|on) (?:the|my|our) ", found[0])
    return None if is_for_a_part else call("kb_read", title=_title(found))
