import asyncio
import resource

from s2cv_builder.fetch import slots


def test_slow_downloads_make_way_and_finished_ones_do_not(monkeypatch):
    monkeypatch.setattr(slots, "BRISK_AT_ONCE", 2)
    monkeypatch.setattr(slots, "SLOW_AFTER_S", 0.01)

    async def run():
        link_slots, never, finished = slots.LinkSlots(), asyncio.Event(), []

        async def fetch(download):
            async with link_slots.holding(download):
                finished.append(download)
                await never.wait()  # as when the workers are busy

        tasks = [
            asyncio.create_task(fetch(each)) for each in [never.wait] * 4 + [lambda: asyncio.sleep(0)] * 4
        ]
        while len(finished) < 2:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.1)
        assert not any(task.done() for task in tasks)
        return len(finished)

    assert asyncio.run(asyncio.wait_for(run(), 30)) == 2


def test_every_slot_can_open_a_file_under_the_limit_of_macos():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, before[1]))
        slots.LinkSlots()
        assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] > slots.ALL_AT_ONCE
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)
