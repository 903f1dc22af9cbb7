from django.apps import AppConfig


class EffectsConfig(AppConfig):
    name = "kos.effects"
