from django.apps import AppConfig


class LabelsConfig(AppConfig):
    name = "evaluation.labels"
    verbose_name = "Own benchmark"

    def ready(self) -> None:
        from evaluation.labels import labelling
        from memories.forgetting import register_eraser
        from memories.rewording import register_reviser

        register_eraser(labelling.erase)
        register_reviser(labelling.revise)
