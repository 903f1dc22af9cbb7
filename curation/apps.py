from django.apps import AppConfig


class CurationConfig(AppConfig):
    name = "curation"

    def ready(self) -> None:
        from curation import audit, erasing
        from memories.forgetting import register_follower, register_witness
        from memories.rewording import register_reviser

        register_follower(erasing.unanswered_questions)
        register_follower(erasing.replies_on_work)
        register_witness(erasing.clear_telling_traces)
        register_witness(audit.record_forgetting)
        register_reviser(erasing.revise)
