"""Reading a long memory in full."""

import re

from accounts.models import Share
from tests.curation.curating import row
from tests.transfer.document_samples import PETS, SECTIONS, word
from tests.transfer.importing import imported


def test_a_search_by_words_links_to_the_passage_too(me, client):
    imported(me, word(*SECTIONS), "flat.docx")
    (address,) = set(re.findall(r'href="(/memory/read/[^"]+)"', client.get("/memory?q=tortoise&by=words").text))
    assert PETS in "".join(re.findall(r"<mark[^>]*>(.*?)</mark>", client.get(address).text))


def test_text_stays_text_and_a_shared_memory_can_be_read(me, bob, client):
    text = "# <i>Plan\n5*3*2 <script>\n\n| a\\|b | <u> |\n| --- | --- |\n|  | 2 |\n```\n# code\n```"
    memory = bob.save(text, workspace="team", metadata={"title": "<b>Ours"})
    address = f"/memory/read/{memory['id']}"
    assert client.get(address).status_code == 404
    Share.objects.create(workspace=row(memory).workspace, user=me.user)
    page = client.get(address, {"at": "5-15"}).text.replace(' dir="auto"', "")
    assert "<h1>&lt;b&gt;Ours</h1>" in page and "Edit or forget" not in page
    assert '<h2>&lt;i&gt;<mark id="passage">Plan</mark></h2><p><mark>5*3*2</mark> &lt;script&gt;</p>' in page
    assert "<tr><th> a|b </th><th> &lt;u&gt; </th></tr><tr><td>  </td><td> 2 </td></tr>" in page
    assert "<pre># code\n</pre>" in page
    assert "<mark" not in client.get(address, {"at": "x"}).text


def test_the_parts_of_a_very_long_file_lead_to_each_other(me, client):
    ids = [me.save(f"Part {n}.", external_id=f"file:a.pdf{n}", metadata={"source": "a.pdf"})["id"] for n in ("", "#2")]
    first, second = (client.get(f"/memory/read/{each}").text for each in ids)
    assert f'{ids[1]}">Next part' in first and "Previous part" not in first
    assert f'{ids[0]}">Previous part' in second and "Next part" not in second
