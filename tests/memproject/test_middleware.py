def test_the_admin_shows_times_in_its_users_zone_and_the_api_stays_in_utc(api_for, client):
    owner = api_for("owner", is_staff=True, is_superuser=True, timezone="Asia/Tokyo")
    owner.save("The bins go out on Tuesday.", timestamp="2026-02-10T14:30:00Z")
    client.force_login(owner.user)
    assert "2026-02-10 23:30" in client.get("/admin/memories/memory/").text
    assert client.get("/v1/memories").json()["results"][0]["timestamp"] == "2026-02-10T14:30:00Z"
