"""Reading a long memory, in a real browser."""

from playwright.sync_api import expect

from tests.transfer.document_samples import PETS, SECTIONS, word

pytest_plugins = ["tests.pages"]


def test_a_document_dropped_on_the_chat_opens_at_the_passage_from_a_source_and_from_search(chat):
    page = chat.page
    lease = {"name": "flat.docx", "mimeType": "application/octet-stream", "buffer": word(("Lease", "Ours."), *SECTIONS)}
    chat.open().page.locator("#files").set_input_files(lease)
    expect(page.locator("#file-status")).to_have_text("flat.docx: Added 1 note.")
    page.goto("/import")  # a question is matched by meaning only once the import is done
    expect(page.locator("#imports li").first).to_have_attribute("data-status", "done", timeout=60_000)
    chat.open()

    def is_open_at_the_passage():
        expect(page.get_by_role("heading", level=1)).to_have_text("Lease")
        expect(page.locator("main header")).to_contain_text("flat.docx")
        expect(page.locator("mark", has_text=PETS)).to_be_in_viewport()
        expect(page.get_by_role("heading", name="Clause 1", exact=True)).not_to_be_in_viewport()
        expect(page.get_by_role("heading", name="Clause")).to_have_count(12)

    chat.model.says("You may [1].")
    chat.ask("What do my notes say about keeping a tortoise on the balcony?")
    chat.button("Source 1").first.click()
    expect(chat.dialog).to_contain_text("flat.docx")
    chat.dialog.get_by_role("link", name="Read in full").click()
    is_open_at_the_passage()

    page.goto("/memory?q=tortoise")
    card = page.locator(".item", has_text="flat.docx")
    expect(card).to_contain_text(PETS)
    card.get_by_role("link", name="Read in full").click()
    is_open_at_the_passage()
