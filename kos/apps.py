from django.apps import AppConfig


class KosConfig(AppConfig):
    name = "kos"

    def ready(self) -> None:
        from kos.images import tools as images
        from kos.mcp import tools as mcp
        from kos.memory import forget
        from kos.memory import tools as memory
        from kos.tools import registry
        from kos.web import tools as web
        from kos.wiki.tools import read, write
        from kos.work.tools import plan, requests, state, thread

        # Tools are listed in this order, which also breaks ties in ranking.
        registry.register(memory.SAVE, forget.FORGET)
        registry.register(read.SEARCH, read.READ, write.WRITE, read.LIST, read.SYNTHESIZE, read.CROSS_REFERENCE)
        registry.register(plan.DAILY_PLAN, thread.THREAD_MANAGEMENT, state.SESSION_STATE)
        registry.register(images.GENERATE, images.EDIT)
        registry.register(web.SEARCH)
        registry.register(requests.SAVED_REQUESTS)
        registry.register_remote(mcp.spec_of)
