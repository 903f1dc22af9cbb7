def test_a_move_supersedes_the_old_home(ada):
    old, new = ada.save("I live in Northby"), ada.save("I moved to Southby")
    assert ada.get(f"/v1/memories/{old['id']}").json()["superseded_by"] == new["id"]
