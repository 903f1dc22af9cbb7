"""Generic JSON, JSON Lines and CSV."""

import json

import pytest

from tests.transfer.read_samples import read, refusal, utc
from transfer.readers import limits, omissions

TABLE = 'id,date,content,mood\nn1,2024-03-10,"Café, then a ""walk""\nhome",good\nn2,2024-03-11,Müller’s €5,\n'


def test_a_list_of_strings_is_notes():
    found = read(["One", "Two"])
    assert (found.format, found.texts, found.notes[0].timestamp) == ("json", ["One", "Two"], None)


def test_the_apis_own_list_keeps_every_field_and_regroups_its_conversations():
    blank = {"metadata": {}, "external_id": None, "conversation": None, "role": None, "superseded_by": None}
    note = blank | {"id": "mem_1", "content": "Step one", "type": "procedure", "workspace": "work", "anchor": True}
    said = blank | {"type": "message", "workspace": "home", "conversation": "conv_1", "timestamp": "2024-03-10T12:00Z"}
    results = [
        note | {"external_id": "mine", "metadata": {"tags": ["x"]}},
        said | {"id": "mem_3", "role": "assistant", "content": "Hello", "timestamp": "2024-03-10T12:01Z"},
        said | {"id": "mem_2", "role": "user", "speaker": "Ada", "content": "Hi"},
    ]
    found = read({"count": 3, "next": None, "results": results})
    (note,), (chat,) = found.notes, found.chats
    assert (note.type, note.workspace, note.anchor, note.external_id) == ("procedure", "work", True, "mine")
    assert note.metadata == {"tags": ["x"]}
    assert (chat.external_id, chat.workspace) == ("conv_1", "home")
    assert [(m.external_id, m.role, m.speaker, m.content, m.metadata) for m in chat.messages] == [
        ("mem_2", "user", "Ada", "Hi", {}),
        ("mem_3", "assistant", None, "Hello", {}),
    ]


@pytest.mark.parametrize(
    "data",
    [
        [{"role": "system", "content": "Be brief"}, {"role": "user", "content": "Hi"}, {"role": "ai", "text": "Yes"}],
        {"messages": [{"Sender": "Human", "Body": "Hi"}, {"Sender": "Bot", "Body": [{"type": "text", "text": "Yes"}]}]},
        [{"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Yes"}]}],
        [[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes"}]],
        "Role;Message\nUSER;Hi\ntool;42\nAssistant;Yes\n",
    ],
)
def test_messages_are_read_under_their_usual_names(data):
    (chat,) = read(data).chats
    assert [(m.role, m.speaker, m.content) for m in chat.messages] == [("user", None, "Hi"), ("assistant", None, "Yes")]


def test_rows_are_grouped_by_conversation_and_people_keep_their_names():
    found = read("thread,speaker,text,date\na,Sam,One,2024-01-01\nb,Kim,Two,2024-02-01\na,Kim,Three,2024-01-02\n")
    assert [(chat.external_id, [(m.role, m.speaker) for m in chat.messages]) for chat in found.chats] == [
        ("b", [("user", "Kim")]),
        ("a", [("user", "Sam"), ("user", "Kim")]),
    ]


def test_two_messages_with_one_id_stay_two():
    found = read({"messages": [{"id": 1, "role": "user", "content": text} for text in "ab"]})
    assert [draft.external_id for draft in found.drafts] == ["1", "1~2"]


@pytest.mark.parametrize("at", [0, 1, 2])
def test_a_broken_line_costs_only_that_line(at):
    lines = ['{"text": "One"}', '{"text": "Two"}']
    lines.insert(at, '{"text": "Bro')
    found = read("\n".join(lines), "notes")
    assert (found.format, found.texts) == ("jsonl", ["One", "Two"])
    assert [each.where for each in found.skipped] == [f"notes, line {at + 1}"]


def test_metadata_is_made_storable():
    deep = json.loads("[" * 30 + "]" * 30)
    found = read([{"content": "a", "n": float("nan"), "k\0": "v\0", "deep": deep, "big": "x" * 70_000}])
    assert found.notes[0].metadata == {"n": None, "k": "v"}
    assert "Metadata" in found.warnings[0]


@pytest.mark.parametrize(
    "data",
    [
        *(TABLE.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")),
        TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        *(TABLE.replace(",", separator).replace(f"Café{separator}", "Café,") for separator in ";\t|"),
        "Notes,,,\n\n" + TABLE.replace("\nn2", "\n,,,\n\nn2"),
        "sep=,\n" + TABLE.replace("id,date,content", "ID, Created At ,Note"),
        f"```csv\n{TABLE}```\n",
        TABLE + "id,date,content,mood\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(data):
    found = read(data, "notes.csv")
    assert (found.format, found.skipped) == ("csv", [])
    assert [(n.external_id, n.timestamp.day, n.content, n.metadata) for n in found.notes] == [
        ("n1", 10, 'Café, then a "walk"\nhome\nmood: good', {"mood": "good"}),
        ("n2", 11, "Müller’s €5", {}),
    ]


def test_an_accent_far_into_a_windows_file_is_read():
    found = read(("content\n" + ("x" * 1000 + "\n") * 300 + "Café\n").encode("cp1252"), "notes.csv")
    assert found.texts[-1] == "Café"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Spotkanie z księgową w środę, zapłacić za mieszkanie", "Windows-1250"),
        ("Yarın sabah İstanbul’da toplantı var, çiçekleri sulamayı unutma", "Windows-1254"),
        ("Вчера мы посадили фасоль в саду, а сегодня весь день идёт дождь.", "Windows-1251"),
        ("Tea at four.", "UTF-16"),
    ],
)
def test_an_encoding_other_than_utf_8_is_read_and_named(text, encoding):
    found = read(f'date,text\n2024-03-10,"{text}"\n'.encode(encoding), "a.csv")
    assert found.texts == [text]
    assert f"read as {encoding}" in found.warnings[0]
    assert read(text.encode("utf-8-sig")).warnings == read(text).warnings == []


def test_past_the_sample_utf_8_is_read_and_other_bytes_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "ENCODING_SAMPLE", 100)
    text = "Plain words. " * 20 + "Café"
    assert read(text).texts == [text]
    assert "Save it as UTF-8" in refusal(f"{text} au lait".encode("cp1252"))


@pytest.mark.parametrize(
    ("data", "text"),
    [
        ("Date,Description,Notes\n2024-02-05,Boiler serviced,paid cash", "Boiler serviced\npaid cash"),
        ("Date,Title,Notes\n2024-02-05,Boiler serviced,", "Boiler serviced"),
        ("Title\nBoiler serviced", "Boiler serviced"),
        ("Spending,,\nDate,Payee,Value\n2024-02-05,Hendersons,80", "Payee: Hendersons\nValue: 80"),
        ("From,To,Notes\nOslo,Bergen,Night train", "From: Oslo\nTo: Bergen\nNight train"),
        ("From,Subject,Body\nKim,Keys,I lost mine", "Keys\nFrom: Kim\nI lost mine"),
        ("Name,Role,Notes\nKim,Agent,Calls back", "Name: Kim\nRole: Agent\nCalls back"),
        ([{"title": "Boiler serviced"}], "Boiler serviced"),
        ([{"text": "Boiler", "by": {"firm": "Hendersons"}, "vector": [0.5] * 99}], "Boiler\nby: firm: Hendersons"),
        ([{"content": {"firm": "Hendersons"}}], "firm: Hendersons"),
    ],
)
def test_a_note_has_the_text_of_every_cell(data, text):
    found = read(data, "a.csv" if isinstance(data, str) else "a.json")
    assert (found.chats, found.texts, found.skipped) == ([], [text], [])


def test_a_message_has_its_other_cells_but_not_what_programs_note():
    found = read("thread,subject,speaker,text,remark\na,Keys,Kim,Lost,again\na,Found,Sam,Here,\n", "a.csv")
    assert (found.chats[0].title, found.texts) == ("Keys", ["Lost\nremark: again", "Found\nHere"])
    said = {"role": "assistant", "content": "Yes", "model": "m", "weight": 1, "tool_calls": [{"id": "1"}]}
    found = read({"summary": "About the spare keys", "messages": [{"role": "system", "content": "Be brief"}, said]})
    assert found.texts == ["Yes", "summary: About the spare keys"]
    assert found.left_out == {omissions.HIDDEN: 1, omissions.TOOL: 1}


def test_what_stands_beside_the_records_is_read_or_counted():
    found = read({"notes": [{"text": "One"}], "todos": [{"text": "Two"}], "labels": [{"colour": "red"}]})
    assert (found.texts, found.left_out) == (["One", "Two"], {omissions.DETAIL: 1})
    assert read("My notes\n\ndate,text\n2024-03-10,a\n", "a.csv").left_out == {omissions.ABOVE_HEADER: 1}


def test_an_unknown_shape_is_never_misread_in_silence():
    assert "dated today" in read("date,text\n,a\n", "a.csv").warnings[0]
    assert "do not say who spoke" in refusal({"messages": [{"text": "Hi", "side": "left"}]})
    assert "nested" in refusal([{"message": {"role": "assistant", "content": "Hi"}}] * 2)
    assert '"Bought on date" was not read as the time' in read([{"text": "a", "Bought on date": "x"}]).warnings[0]
    said = [{"text": "Hi", "is_bot": False}, {"text": "Yes", "is_bot": True}, {"text": "No", "sender": "GPT-4o"}]
    assert [each.role for each in read({"messages": said}).drafts] == ["user", "assistant", "assistant"]


def test_a_stray_separator_is_kept_in_the_last_column_and_reported_elsewhere():
    assert read("date,text\n2024-03-10,Eggs, milk\n", "a.csv").texts == ["Eggs, milk"]
    found = read("text,date\nEggs, milk,2024-03-10\nTea,2024-03-10\n", "a.csv")
    assert (found.texts, found.skipped[0].where) == (["Tea"], "a.csv, line 2")


def test_an_unclosed_quote_never_swallows_rows_in_silence():
    assert "line 3: A quote opens" in refusal('id,text\n1,One\n2,"Two\n3,Three\n', "a.csv")
    found = read('id,text\n1,"One\n2,"Two"\n3,Three\n', "a.csv")
    assert found.texts == ["Three"]
    assert "up to line 3" in found.skipped[0].reason


def test_a_table_without_a_column_of_text_says_what_to_name_it():
    assert '"content"' in refusal("city,size\nOslo,3\n", "a.csv")


@pytest.mark.parametrize(
    "written",
    [
        1710079200,
        1710079200000,
        "1710079200.0",
        "2024-03-10T14:00:00Z",
        "2024-03-10 15:00",
        "2024/03/10 3:00 PM",
        "10.03.2024 15:00",
        "10 March 2024, 15:00",
        "March 10th, 2024 at 10:00 AM EDT",
        "Sun, 10 Mar 2024 14:00:00 GMT",
        "Sun Mar 10 2024 16:00:00 GMT+0200 (Eastern European Time)",
        "2024年3月10日 15:00",
        "20240310150000",
        "45361.625",
    ],
)
def test_a_time_is_read_in_any_spelling_and_in_the_users_zone_if_it_names_none(written):
    assert read([{"text": "a", "date": written}], zone="Europe/Berlin").notes[0].timestamp == utc(2024, 3, 10, 14)


def test_a_date_column_and_a_time_column_are_joined():
    (note,) = read("Date,Time,Note\n2024-03-10,14:30,a\n").notes
    assert (note.timestamp, note.metadata) == (utc(2024, 3, 10, 14, 30), {})


@pytest.mark.parametrize(("other", "first"), [("25/02/2024", utc(2024, 2, 1)), ("02/25/24", utc(2024, 1, 2))])
def test_a_date_that_reads_two_ways_is_settled_by_the_rest_of_the_column(other, first):
    found = read(f"date,text\n01/02/2024,a\n{other},b\n", day_first=True)
    assert [note.timestamp for note in found.notes] == [first, utc(2024, 2, 25)]


@pytest.mark.parametrize("rest", ["", "03/04/2024,c\n", "25/02/2024,c\n02/25/2024,d\n"])
def test_a_date_that_nothing_settles_is_asked_about(rest):
    table = f"date,text\n2024-01-01,a\n01/02/2024,b\n{rest}"
    assert refusal(table, "a.csv") == "a.csv, line 3: Does 01/02/2024 have the day or the month first?"
    dates = [read(table, "a.csv", day_first=order).notes[1].timestamp for order in (True, False)]
    assert dates == [utc(2024, 2, 1), utc(2024, 1, 2)]


@pytest.mark.parametrize("written", ["soon", "31/02/2024", "0001-01-01", "9999-12-31", "March 3", "14:30", "12"])
def test_a_note_whose_time_is_not_one_is_reported(written):
    found = read(f"date,text\n{written},a\nn/a,b\n", "a.csv")
    assert (found.texts, found.skipped[0].where) == (["b"], "a.csv, line 2")
