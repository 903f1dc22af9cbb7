from django.apps import AppConfig


class CurationConfig(AppConfig):
    name = "curation"

    def ready(self) -> None:
        from curation import audit, deletion
        from memories.deletion.edits import register_reviser
        from memories.deletion.forgetting import register_follower, register_witness

        register_follower(deletion.unanswered_questions)
        register_witness(deletion.clear_telling_traces)
        register_witness(audit.record_forgetting)
        register_reviser(deletion.revise)
