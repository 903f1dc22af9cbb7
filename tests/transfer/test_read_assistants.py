"""Gemini and LibreChat."""

import pytest

from tests.transfer.read_samples import read, refusal, utc, zipped
from transfer.readers import omissions

REPLY = "<p>Water them <strong>daily</strong>.</p><ul><li>At dawn</li></ul>"
SAID = [
    ("user", "I grow beans & peas.\nWhat now?", utc(2024, 3, 10, 13, 5, 9)),
    ("assistant", "Water them **daily**.\n\n- At dawn", utc(2024, 3, 10, 13, 5, 9)),
]


def said(found):
    return [(each.role, each.content, each.timestamp) for each in found.drafts]


def activity(title, time, reply=None, **more):
    replied = {"safeHtmlItem": [{"html": reply}]} if reply else {}
    return {"header": "Gemini Apps", "title": title, "time": f"2024-03-10T{time}Z", "products": [], **replied, **more}


def page(*bodies, product="Gemini Apps"):
    cards = (
        f'<div class="outer-cell mdl-cell"><div class="mdl-grid"><div class="header-cell"><p>{product}<br></p></div>'
        f'<div class="content-cell mdl-cell">{body}</div><div class="content-cell"><b>Products:</b></div></div></div>'
        for body in bodies
    )
    return f"<html><head><style>{'.mdl-grid{margin:0}' * 5000}</style></head><body>{''.join(cards)}</body></html>"


@pytest.mark.parametrize("label", ["Prompted ", "Eingegebener Prompt: ", "送信したメッセージ: "])
def test_gemini_as_json(label):
    records = [activity("Gave feedback: Good", "13:06:00"), activity(label + SAID[0][1], "13:05:09.120", REPLY)]
    found = read(records)
    assert (found.format, said(found), found.left_out) == ("gemini", SAID, {omissions.HIDDEN: 1})


@pytest.mark.parametrize(
    "stamp",
    [
        "Mar 10, 2024, 9:05:09\u202fAM EDT",
        "10 Mar 2024, 13:05:09 GMT",
        "10 mars 2024, 14:05:09 UTC+01:00",
        "10 de mar. de 2024, 10:05:09 GMT-03:00",
        "10 марта 2024 г., 16:05:09 GMT+3",
        "10.03.2024, 14:05:09 CET",
        "2024年3月10日 22:05:09 JST",
    ],
)
def test_gemini_as_html_is_the_same_in_any_language(stamp):
    prompt = f"Prompted&nbsp;I grow beans &amp; peas.<br>What now?<br>Attached 1 file.<br>{stamp}<br>{REPLY}<br>"
    found = read(zipped({"My Activity/Gemini Apps/MyActivity.html": page(f"Cleared feedback<br>{stamp}<br>", prompt)}))
    assert (found.format, said(found), found.warnings) == ("gemini", SAID, [])
    (as_json,) = read([activity(f"Prompted {SAID[0][1]}", "13:05:09.120", REPLY)]).chats
    assert found.chats == [as_json]


def test_geminis_prompts_are_grouped_by_their_link_or_else_by_pauses():
    link = {"titleUrl": "https://gemini.google.com/app/ab12"}
    records = [
        activity("Prompted E", "20:00:00", **link),
        activity("Prompted D", "15:00:00"),
        activity("Prompted C", "09:20:00"),
        activity("Prompted B", "09:10:00", **link),
        activity("Prompted A", "09:00:00"),
    ]
    assert ["".join(each.content for each in chat.messages) for chat in read(records).chats] == ["BE", "D", "AC"]


def test_a_page_that_is_cut_short_or_of_another_product_is_named():
    whole = page(*[f"Prompted Hi<br>Mar 10, 2024, {hour}:00:00 PM UTC<br>{REPLY}" for hour in (2, 1)])
    found = read(whole[: whole.rindex("daily")], "MyActivity.html")
    assert (len(found.drafts), [each.where for each in found.skipped]) == (2, ["MyActivity.html, item 2"])
    assert "Takeout" in refusal(page("Searched for tea", product="Search"))


def test_librechat_flat_or_as_a_tree():
    def message(key, parent, minute, **more):
        time = f"2024-03-10T12:0{minute}:00Z"
        return {"messageId": key, "parentMessageId": parent, "createdAt": time, "isCreatedByUser": False, **more}

    parts = [{"type": "think", "think": "Hmm"}, {"type": "tool_call"}, {"type": "text", "text": {"value": "Oolong"}}]
    asked = message("q", "00000000-0000-0000-0000-000000000000", 0, text="Which tea?", isCreatedByUser=True)
    replies = [message("a", "q", 1, text="Green", sender="Helper"), message("b", "q", 2, text="", content=parts)]
    about = {"conversationId": "c1", "endpoint": "agents", "title": "Tea"}
    for messages in ({"messages": [asked, *replies]}, {"messagesTree": [asked | {"children": replies}]}):
        found = read(about | messages)
        assert (found.format, found.chats[0].external_id, found.chats[0].title) == ("librechat", "c1", "Tea")
        assert said(found) == [
            ("user", "Which tea?", utc(2024, 3, 10, 12)),
            ("assistant", "Oolong", utc(2024, 3, 10, 12, 2)),
        ]
        assert found.left_out == {omissions.EARLIER_VERSION: 1, omissions.THINKING: 1, omissions.TOOL: 1}
