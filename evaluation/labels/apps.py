from django.apps import AppConfig
from django.db.models import Exists, OuterRef


class LabelsConfig(AppConfig):
    name = "evaluation.labels"
    verbose_name = "Own benchmark"

    def ready(self) -> None:
        from evaluation.labels import deletion
        from evaluation.labels.models import Label
        from memories.deletion import handlers
        from routing import traces

        handlers.register(deletion.LabelHandler())
        traces.keep_where(Exists(Label.objects.filter(trace=OuterRef("pk"))))
