"""A run from the form to its questions, with a real worker. The page fails the test if it throws."""

import pytest
from playwright.sync_api import expect

from tests.evaluation.runs.running import MARKUP, saved

pytest_plugins = ["tests.pages"]

_ADD_OPERATOR = """
from django.test import Client
from accounts.models import User
client = Client()
client.force_login(User.objects.create_superuser("runner"))
print(client.session.session_key)
"""


@pytest.mark.slow
def test_an_uploaded_set_is_scored_by_the_worker_and_two_runs_are_compared(visitor, site, tmp_path):
    page, session = visitor, site.manage("shell", "-c", _ADD_OPERATOR).stdout.split()[-1]
    page.context.add_cookies([{"name": "recollect_session", "value": session, "url": site.url}])
    page.goto("/admin/evaluation/run/")
    page.get_by_role("link", name="Start another run").click()
    page.get_by_label("Or a file").set_input_files(saved(tmp_path))
    page.get_by_label("keyword").check()
    page.get_by_role("button", name="Start", exact=True).click()
    expect(page.get_by_role("row").filter(has_text="on home").filter(has_text="done")).to_have_count(2, timeout=90_000)

    page.get_by_role("link", name="default on home").click()
    expect(page.get_by_role("row").filter(has_text="Recall@5").first).to_contain_text("1.000")
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_role("heading", name="A won 1 question")).to_be_visible()
    page.get_by_role("row").filter(has_text="Which boat").get_by_role("link", name="0.000").click()
    expect(page.get_by_role("listitem").filter(has_text="The ferry")).to_contain_text("missed")

    page.goto("/admin/evaluation/scoredquestion/?q=greyhound")
    page.get_by_role("link", name="greyhound").first.click()
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
