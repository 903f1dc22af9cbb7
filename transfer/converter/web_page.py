"""HTML. Nothing that the page refers to is fetched."""

import re

import nh3
from bs4 import BeautifulSoup, UnicodeDammit
from bs4.filter import SoupStrainer
from markdownify import MarkdownConverter

from transfer.converter.types import Converted

# Other tags leave only their words, so that emphasis inside a word does not split it.
_KEPT = set(
    "a article aside blockquote br caption dd del details div dl dt figcaption figure footer h1 h2 h3 h4 h5 h6 header "
    "hr img li ol p pre s section summary table tbody td tfoot th thead tr ul".split()
)
_UNREAD = {"script", "style", "title", "template", "noscript", "nav", "svg", "select", "iframe"}
_ATTRIBUTES = {"a": {"href"}, "img": {"alt"}, "ol": {"start"}, "td": {"colspan"}, "th": {"colspan"}}
_PLAIN_BLOCKS = ["aside", "details", "dd", "dl", "dt", "figure", "footer", "header", "summary"]


def convert(data: bytes) -> Converted:
    html = (UnicodeDammit(data, is_html=True).unicode_markup or "").replace("\r\n", "\n")
    # nh3 also closes tags as a browser does.
    cleaned = nh3.clean(html, tags=_KEPT, clean_content_tags=_UNREAD, attributes=_ATTRIBUTES, link_rel=None)
    page = BeautifulSoup(cleaned, "html.parser")
    _simplify(page)
    writer = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
        strip=["a", "img"],
        wrap=True,  # with no width, this joins the lines of the source
        wrap_width=None,
    )
    text = re.sub(r"(?m)(?<![ \t])[ \t]+$", "", writer.convert_soup(page))
    title = BeautifulSoup(html[:100_000], "html.parser", parse_only=SoupStrainer("title")).find("title")
    return Converted("html", text.strip(), title.get_text() if title else "")


def _simplify(page: BeautifulSoup) -> None:
    for image in page.select("img[alt]"):
        image.insert_after(f"{image['alt']} ")
    for link in page.select("a[href^=http]"):
        # One that stands alone, as in a list of bookmarks, keeps its address. In prose it would bury the words.
        is_alone = not any(each and each.get_text().strip() for each in (link.previous_sibling, link.next_sibling))
        if is_alone and (words := link.get_text().strip()) and words != link["href"]:
            link.append(f" ({link['href']})")
    for cell in page.find_all(["td", "th"]):
        for text in cell.find_all(string=re.compile(r"\|"), recursive=False):
            text.replace_with(text.replace("|", r"\|"))
    for block in page.find_all(_PLAIN_BLOCKS):
        block.name = "div"
    for table in page.find_all("table"):
        if table.find(["table", "h1", "h2", "h3"]):  # it lays the page out
            for part in [table, *table.select(":scope > * > tr, :scope > * > tr > *")]:
                part.name = "div"
