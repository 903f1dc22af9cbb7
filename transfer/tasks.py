"""Import's background jobs. Each queue has a worker of its own, so a long import holds up nothing else."""

from procrastinate.contrib.django import app

from transfer.importer import backlog, queue, runner
from transfer.importer.locks import Work, claim
from transfer.models import FIRST_PASS_STATUSES, Import


@app.task(name="transfer.store", queue="imports")
def store(pk: int) -> None:
    with claim(Work.STORING, pk) as is_ours:
        if is_ours and (job := Import.objects.filter(pk=pk, status__in=FIRST_PASS_STATUSES).first()):
            runner.run_first_pass(job)
    backlog.finish_embedded()


@app.periodic(cron="* * * * * */15")
@app.task(name="transfer.sweep")
def sweep(timestamp: int = 0) -> None:
    queue.sweep()
