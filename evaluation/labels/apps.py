from django.apps import AppConfig
from django.db.models import Exists, OuterRef


class LabelsConfig(AppConfig):
    name = "evaluation.labels"
    verbose_name = "Own benchmark"

    def ready(self) -> None:
        from evaluation.labels import labelling
        from evaluation.labels.models import Label
        from memories.forgetting import register_eraser
        from memories.rewording import register_reviser
        from routing import traces

        register_eraser(labelling.erase)
        register_reviser(labelling.revise)
        traces.keep_where(Exists(Label.objects.filter(trace=OuterRef("pk"))))
