import io
import runpy

from django.core.management import call_command

from memproject import settings as served


def test_no_page_allows_inline_scripts_or_other_hosts(admin_client):
    for address in ("/", "/login", "/nothing", "/api/docs", "/admin/"):
        page = admin_client.get(address, headers={"Accept": "text/html"})
        policy = dict(part.split(" ", 1) for part in page["Content-Security-Policy"].split("; "))
        scripts = policy.get("script-src", policy["default-src"])
        assert scripts == ("'self' 'unsafe-eval'" if address == "/admin/" else "'self'")
        assert (policy["default-src"], policy["frame-ancestors"]) == ("'self'", "'none'")
        assert "<script>" not in page.text


def test_with_an_https_address_the_deployment_check_is_clean(db, client, settings, monkeypatch):
    monkeypatch.setenv("RECOLLECT_URL", "https://recollect.example.org")
    for name, value in runpy.run_path(served.__file__).items():
        if name.startswith(("SECURE_", "SILENCED_", "SESSION_", "CSRF_", "ALLOWED_")):
            setattr(settings, name, value)
    call_command("check", "--deploy", "--tag=security", "--fail-level=WARNING", stdout=io.StringIO())
    proxied = client.get("/login", headers={"Host": "recollect.example.org", "X-Forwarded-Proto": "https"})
    assert proxied["Strict-Transport-Security"] and proxied.cookies["csrftoken"]["secure"]
    assert client.get("/health", headers={"Host": "localhost"}).status_code == 200
