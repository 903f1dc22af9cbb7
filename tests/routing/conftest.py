from datetime import datetime

import pytest
from django.utils import timezone

from tests.scripted_model import scripted_model


@pytest.fixture
def model(settings):
    with scripted_model(settings) as model:
        yield model


@pytest.fixture
def set_clock(monkeypatch):
    def stop_at(moment):
        class Stopped(datetime):
            @classmethod
            def now(cls, tz=None):
                return datetime.fromisoformat(moment).astimezone(tz)

        monkeypatch.setattr(timezone, "datetime", Stopped)

    return stop_at


@pytest.fixture
def notes(ada):
    """The ids of a few notes of Ada's that have nothing to do with each other."""
    contents = {
        "pets": "Sam has three pets.",
        "bike": "My bike is green.",
        "tea": "Oolong tea is best brewed at 90 degrees for four minutes.",
        "fence": "We repaired the garden fence with cedar planks.",
        "dentist": "My dentist is Dr. Okafor, on Mill Street.",
        "react": "React hooks must be called at the top level of a component.",
    }
    return {name: saved["id"] for name, saved in zip(contents, ada.save_all(contents.values()), strict=True)}
