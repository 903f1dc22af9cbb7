import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from memories.models import Memory


def test_pairs_are_scored_and_nothing_of_them_is_kept(db, tmp_path):
    pair = {"older": "My locker is number 12.", "question": "Which locker is mine?"}
    pairs = [
        pair | {"newer": "My locker is number 40 now.", "replaces": True},
        pair | {"newer": "Kim's locker is number 40.", "replaces": False},
    ]
    (path := tmp_path / "pairs.json").write_text(json.dumps(pairs))
    call_command("evaluate_changes", path, stdout=(out := StringIO()))
    assert "current fact first: 100.0% (1 of 1)" in out.getvalue()
    assert "wrongly superseded: 0.0% (0 of 1)" in out.getvalue()
    assert not Memory.objects.exists()


@pytest.mark.parametrize("content", ["", "[]", '{"x": 1}', '[{"older": 1}]'])
def test_a_file_of_another_shape_is_refused(tmp_path, content):
    (path := tmp_path / "pairs.json").write_text(content)
    with pytest.raises(CommandError, match="must hold a JSON list"):
        call_command("evaluate_changes", path)
