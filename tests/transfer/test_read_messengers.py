"""WhatsApp, Telegram and Slack."""

import pytest

from tests.transfer.read_samples import MARCH_10, read, refusal, utc, zipped
from transfer.readers import NeedsAnswer, omissions

SAID = [
    ("Kim Lee", "Note: the key is under\n\nthe blue pot", utc(2024, 3, 10, 0, 5)),
    ("Ada", "Thanks", utc(2024, 3, 25, 14, 30)),
]
ANDROID = """{0} - {notice}
{0} - Kim Lee: Note: the key is under

the blue pot
{1} - Kim Lee changed the subject to "Trip: Oslo"
{1} - Ada: {media}
{1} - Kim Lee: {deleted}
{1} - Ada: Thanks{edited}
"""
IOS = """[{0}] Trip: \u200e{notice}
[{0}] ~\u202fKim Lee: Note: the key is under

the blue pot
\u200e[{1}] Ada: \u200e{media}
[{1}] Kim Lee: \u200e{deleted}
[{1}] Ada: Thanks{edited}
"""
ENGLISH = {
    "notice": "Messages and calls are end-to-end encrypted.",
    "media": "<Media omitted>",
    "deleted": "This message was deleted",
    "edited": " <This message was edited>",
}


def said(found):
    return [(each.speaker, each.content, each.timestamp) for each in found.drafts]


@pytest.mark.parametrize("layout", [ANDROID, IOS], ids=["android", "ios"])
@pytest.mark.parametrize(
    "stamps",
    [
        ("10/03/2024, 00:05", "25/03/2024, 14:30"),
        ("3/10/24, 12:05\u202fAM", "3/25/24, 2:30\u202fPM"),
        ("10/3/24 12:05:00 a.\xa0m.", "25/3/24 2:30:00 p.\xa0m."),
        ("10.03.24, 12:05 nachts", "25.03.24, 2:30 nachm."),
        ("10.3.2024 klo 0.05.00", "25.3.2024 klo 14.30.00"),
        ("10-03-2024 00:05", "25-03-2024 14:30"),
        ("2024-03-10, 12:05 a.m.", "2024-03-25, 2:30 p.m."),
        ("2024/3/10 凌晨12:05", "2024/3/25 下午2:30"),
        ("2024. 3. 10. 오전 12:05", "2024. 3. 25. 오후 2:30"),
        ("١٠\u200f/٣\u200f/٢٠٢٤، ١٢:٠٥ ص", "٢٥\u200f/٣\u200f/٢٠٢٤، ٢:٣٠ م"),
        ("00:05, 10/03/2024", "14:30, 25/03/2024"),
    ],
)
def test_whatsapp_is_the_same_on_either_phone_and_any_clock(layout, stamps):
    found = read(layout.format(*stamps, **ENGLISH))
    assert (found.format, said(found), found.warnings) == ("whatsapp", SAID, [])
    assert [each.external_id[:16] for each in found.drafts] == ["2024-03-10T00:05", "2024-03-25T14:30"]


@pytest.mark.parametrize(
    ("layout", "words"),
    [
        (ANDROID, ("Verschlüsselt.", "<Medien ausgeschlossen>", "Diese Nachricht wurde gelöscht.", "")),
        (ANDROID, ("Cifrado.", "<Multimedia omitido>", "Se eliminó este mensaje.", " <Se editó este mensaje.>")),
        (ANDROID, ("Chiffré.", "\u200eIMG-20240325-WA0001.jpg (fichier joint)", "null", " <Ce message a été modifié>")),
        (IOS, ("Зашифровано.", "изображение отсутствует", "Сообщение удалено.", " \u200e<Сообщение изменено>")),
        (IOS, ("Salattu.", "<liite: 00000012-PHOTO.jpg>", "Viesti poistettiin.", " \u200e<Viestiä muokattiin>")),
    ],
)
def test_whatsapps_own_lines_are_left_out_in_other_languages(layout, words):
    text = layout.format("10.03.24, 00:05", "25.03.24, 14:30", **dict(zip(ENGLISH, words, strict=True)))
    assert said(read(text.replace("\n", "\r\n"))) == SAID


def test_whatsapp_keeps_captions_and_pasted_messages_in_the_users_zone():
    pasted = "She wrote <your name>\n[25/03/2024, 09:00:00] Sam: Hello"
    text = (
        f"25/03/2024, 14:30 - Kim: IMG-20240325-WA0001.jpg (file attached)\nOur shed\n25/03/2024, 14:31 - Kim: {pasted}"
    )
    found = read(zipped({"WhatsApp Chat with Kim (1).txt": text, "a.jpg": b"\xff\xd8\xff\0"}), zone="Europe/Oslo")
    assert said(found) == [("Kim", "Our shed", utc(2024, 3, 25, 13, 30)), ("Kim", pasted, utc(2024, 3, 25, 13, 31))]
    assert (found.chats[0].title, found.left_out[omissions.FILE]) == ("Kim", 1)


def test_whatsapp_asks_for_the_order_of_dates_and_names_a_bad_line():
    text = "3/4/24, 9:00 AM - Kim: Hi\n3/4/24, 29:00 - Kim: Lost\n3/5/24, 9:00 AM - Ada: Hello\n"
    with pytest.raises(NeedsAnswer, match="3/4/24"):
        read(text)
    found = read(text, "chat.txt", day_first=True)
    assert [each.timestamp for each in found.drafts] == [utc(2024, 4, 3, 9), utc(2024, 5, 3, 9)]
    assert [each.where for each in found.skipped] == ["chat.txt, line 2"]


def test_a_no_break_space_does_not_hide_the_next_speaker():
    found = read("25/03/2024, 14:30 - Ada: Hi\n25/03/2024,\xa014:31\xa0-\xa0Kim:\xa0Hello")
    assert [(each.speaker, each.content) for each in found.drafts] == [("Ada", "Hi"), ("Kim", "Hello")]


def test_a_programs_log_is_no_chat():
    assert read("[2024-03-10 12:00:05] INFO: Started\n[2024-03-10 12:00:06] ERROR: Stopped\n").format == "text"


def telegram(kind, chat_id, *messages):
    listed = [
        {"id": n, "date": "2024-03-10", "date_unixtime": str(MARCH_10 + n), "from_id": sender, "from": name}
        | {"text": text, **dict(*more)}
        for n, (sender, name, text, *more) in enumerate(messages, 1)
    ]
    return {"name": "Chat", "type": kind, "id": chat_id, "messages": listed}


def test_telegram_knows_the_user_where_the_file_says_it():
    talk = [("user1", "Sam", "Mine"), ("user2", "Sam", "His"), ("user1", "Sam", "Hers", {"forwarded_from": None})]
    pair, group = telegram("personal_chat", 2, *talk), telegram("private_group", 9, *talk)
    for export in (
        pair,
        {"chats": {"list": [pair, group]}},
        {"personal_information": {"user_id": 1}, "chats": {"list": [group]}},
    ):
        for chat in read(export).chats:
            assert ([each.speaker for each in chat.messages], chat.asks_who) == ([None, "Sam (2)", "Sam (1)"], False)
    assert read(group).chats[0].asks_who
    assert not read(telegram("public_channel", 5, ("channel5", "News", "Rain"))).chats[0].asks_who


def slack(user, text, second, **more):
    return {"type": "message", "user": user, "text": text, "ts": f"{MARCH_10 + second}.000000", **more}


SLACK = {
    "users.json": [
        {"id": "U1", "team_id": "T", "name": "ada", "profile": {"real_name": "Ada"}},
        {"id": "U2", "team_id": "T", "name": "kim", "profile": {"real_name": "Kim"}},
    ],
    "channels.json": [{"id": "C1", "name": "general", "creator": "U1", "purpose": {}, "topic": {}}],
    "dms.json": [{"id": "D1", "created": 1, "members": ["U1", "U2"]}],
    "canvases.json": [],
    "general/2024-03-10.json": [
        slack("U2", "<@U2> has joined the channel", 0, subtype="channel_join"),
        slack("U1", "<@U2> see <https://example.org/a|the plan> in <#C1|general> &amp; 1 &lt; 2", 1),
    ],
    "general/2024-03-11.json": [slack("U9", "", 9, bot_id="B1", username="CI", attachments=[{"text": "Passed"}])],
    "general/2024-03-12.json": '[{"type": "message", "user": "U1", "ts": "17',
    "D1/2024-03-10.json": [slack("U2", "Lunch?", 2, files=[{"name": "menu.pdf"}])],
}


def test_slack_gives_a_conversation_for_each_channel_and_names_a_damaged_day():
    found = read(zipped(SLACK))
    assert (found.format, [each.title for each in found.chats]) == ("slack", ["#general", "Ada, Kim"])
    assert said(found) == [
        ("Ada", "@Kim see the plan (https://example.org/a) in #general & 1 < 2", utc(2024, 3, 10, 12, 0, 1)),
        ("CI", "Passed", utc(2024, 3, 10, 12, 0, 9)),
        ("Kim", "Lunch?", utc(2024, 3, 10, 12, 0, 2)),
    ]
    assert [each.role for each in found.drafts] == ["user", "assistant", "user"]
    assert [each.where for each in found.skipped if each.is_problem] == ["general/2024-03-12.json"]


def test_a_day_of_slack_is_read_alone_but_its_users_are_not():
    assert said(read([slack("U1", "Hi", 0, user_profile={"real_name": "Ada"})])) == [
        ("Ada", "Hi", utc(2024, 3, 10, 12))
    ]
    assert "nothing to import" in refusal(SLACK["users.json"])
