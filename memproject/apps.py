from django.apps import AppConfig
from django.db.backends.signals import connection_created

from memproject import db_pool


class MemprojectConfig(AppConfig):
    name = "memproject"

    def ready(self) -> None:
        connection_created.connect(db_pool.configure)
