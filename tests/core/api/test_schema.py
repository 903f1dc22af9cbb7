import io

from django.core.management import call_command


def test_the_schema_is_valid_and_is_made_without_warnings():
    written = io.StringIO()
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=written)
    assert "openapi: 3" in written.getvalue()


def test_the_served_schema_describes_the_routes_and_their_errors(db, client):
    paths = client.get("/api/schema", headers={"Accept": "application/json"}).json()["paths"]
    assert paths.keys() >= {"/v1/memories/{id}", "/v1/conversations", "/v1/memory/protocol", "/api/v1/auth/keys"}
    assert all("default" in operation["responses"] for path in paths.values() for operation in path.values())


def test_the_docs_load_nothing_from_other_hosts(db, client):
    page = client.get("/api/docs")
    assert page.status_code == 200
    assert 'src="/static/' in page.text
    assert '="http' not in page.text
