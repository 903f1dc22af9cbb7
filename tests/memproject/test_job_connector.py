import asyncio
from collections import defaultdict

from procrastinate.manager import get_channel_for_queues

from memproject.job_connector import JobConnector

LISTENERS = "SELECT 1 FROM pg_stat_activity WHERE query LIKE 'LISTEN %%' AND datname = current_database()"


def test_queues_listen_on_one_connection_which_outlives_the_first_of_them(db):
    connector, heard = JobConnector(["a", "b"]), defaultdict(asyncio.Event)
    channels = get_channel_for_queues(["a", "b"])

    async def hear(*, channel, payload):
        heard[channel, payload].set()

    async def tell_until_heard(channel, payload):
        while not heard[channel, payload].is_set():
            await connector.execute_query_async("SELECT pg_notify(%(to)s, %(what)s)", to=channel, what=payload)
            await asyncio.sleep(0.01)

    async def listen():
        await connector.open_async()
        first, second = (asyncio.create_task(connector.listen_notify(hear, [channel])) for channel in channels)
        try:
            for channel in channels:
                await tell_until_heard(channel, "before")
            assert len(await connector.execute_query_all_async(LISTENERS)) == 1
            first.cancel()
            await tell_until_heard(channels[1], "after")
        finally:
            second.cancel()
            await asyncio.gather(first, second, return_exceptions=True)
            await connector.close_async()

    asyncio.run(asyncio.wait_for(listen(), 60))
