"""Someone who uses a running instance, with a browser's cookies and an API key."""

import httpx2

from tests.memproject.instances import wait_for


class Person:
    def __init__(self, instance, key=None, member=None):
        """`member` is whom a gateway key speaks for."""
        self.key = key
        self.browser = httpx2.Client(base_url=instance.url, trust_env=False, timeout=300, follow_redirects=True)
        named = {"X-Recollect-User": member} if member else {}
        self.program = httpx2.Client(base_url=instance.url, trust_env=False, timeout=300, headers=named)

    def page(self, path):
        response = self.browser.get(path)
        assert response.status_code == 200, f"{path} gave {response.status_code}"
        return response

    def submit(self, path, files=None, stays=False, **fields):
        """Posts a form, and gives the page that it leads to. A form with a fault stays on its page."""
        if "csrftoken" not in self.browser.cookies:
            self.page("/login")
        fields["csrfmiddlewaretoken"] = self.browser.cookies["csrftoken"]
        response = self.browser.post(path, data=fields, files=files)
        assert response.status_code == 200 and bool(response.history) != stays, f"{path}: {response.text[-3000:]}"
        return response

    def api(self, method, path, body=None, headers=None, **options):
        """With the key or, as the pages' scripts do, with the login."""
        if self.key:
            client, proof = self.program, {"Authorization": f"Bearer {self.key}"}
        else:
            client, proof = self.browser, {"X-CSRFToken": self.browser.cookies["csrftoken"]}
        response = client.request(method, path, json=body, headers=proof | (headers or {}), **options)
        assert response.is_success, f"{method} {path}: {response.text}"
        return response.json() if "json" in response.headers.get("Content-Type", "") else response.content

    def get(self, path):
        return self.api("GET", path)

    def post(self, path, body=None, **options):
        return self.api("POST", path, body, **options)

    def listed(self, path):
        return self.get(f"{path}{'&' if '?' in path else '?'}limit=1000")["results"]

    def upload(self, name, content):
        return self.post("/v1/imports", files={"file": (name, content)})["id"]

    def import_file(self, name, content):
        path = f"/v1/imports/{self.upload(name, content)}"
        wait_for(lambda: self.get(path)["status"] in ("done", "failed"), 300, 0.2)
        job = self.get(path)
        assert job["status"] == "done", job
        return job

    def chat(self, *messages, **fields):
        """One conversation. Gives its last reply."""
        for message in messages:
            reply = self.post("/api/v1/chat", {"message": message, **fields})
            fields = {"conversation_id": reply["conversation_id"]}
        return reply
