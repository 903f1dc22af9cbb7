from django.apps import AppConfig
from django.db.models import Exists, OuterRef


class LabelsConfig(AppConfig):
    name = "evaluation.labels"
    verbose_name = "Own benchmark"

    def ready(self) -> None:
        from evaluation.labels import erasing
        from evaluation.labels.models import Label
        from memories.deletion.edits import register_reviser
        from memories.deletion.forgetting import register_eraser
        from routing import traces

        register_eraser(erasing.erase)
        register_reviser(erasing.revise)
        traces.keep_where(Exists(Label.objects.filter(trace=OuterRef("pk"))))
