"""Sends jobs to the trainer, fetches the models that it makes, and orders the barns to compare or use them.

The current job and the latest order are stored first and then published as retained messages, so a restart of any
party loses neither.
"""

import secrets
import threading
import time
from functools import partial
from typing import NamedTuple, cast

from trapnest import topics
from trapnest.control import Chunk, ModelOrder, ModelReport, TrainingJob, TrainingProgress
from trapnest.file_transfer import Download, serve_chunk
from trapnest.topics import Event, FileTransfer
from trapnest_api.context import AppContext
from trapnest_api.refusals import Refusal
from trapnest_api.service_statuses import ServiceStatuses
from trapnest_api.teach import queries
from trapnest_api.teach.dataset import zip_checked_frames
from trapnest_api.teach.schemas import ModelAction

POLL_EVERY_S = 1
ID_BYTES = 6

_NO_JOB = TrainingJob(id="none", frames=None)


class _ModelDownload(NamedTuple):
    """The transfer of a finished model from the trainer."""

    training_id: str
    download: Download


class TrainingCoordinator:
    """The office's side of training and of deploying models."""

    def __init__(self, context: AppContext, statuses: ServiceStatuses) -> None:
        self.reports: dict[str, ModelReport] = {}
        """The models that each barn has reported."""
        self._context = context
        self._database = context.database
        self._statuses = statuses
        self._lock = threading.RLock()
        self._job: TrainingJob | None = None
        """It is None until it has been read from the database."""
        self._order: ModelOrder | None = None
        self._model_download: _ModelDownload | None = None

    def start(self) -> None:
        self._context.every(POLL_EVERY_S, self._poll)
        self._context.listen(topics.MODEL_REPORT, self._on_model_report)
        self._context.listen(topics.PROGRESS, self._on_progress)
        self._context.listen(topics.FROM_TRAINER.chunks, self._on_model_chunk)
        for transfer in (topics.TO_BARN, topics.TO_TRAINER):
            self._context.listen(transfer.requests, partial(self._on_chunk_request, transfer))

    @property
    def has_trainer(self) -> bool:
        return self._context.trainer_on_demand or self._statuses.any_online("trainer")

    def start_training(self, minutes: float, author: str) -> None:
        if not self.has_trainer:
            advice = "No trainer is running. Install Trapnest with its `train` extra, and restart"
            raise Refusal(409, "no_trainer", advice)
        if not queries.frame_counts(self._database).to_learn_from:
            raise Refusal(409, "nothing_to_learn", "Check some frames that show birds or eggs first")
        with self._lock:
            dataset = zip_checked_frames(self._database)
            with self._database.transaction() as connection:
                if queries.unfinished_job(connection):
                    raise Refusal(409, "training_now", "A model is being trained. Wait for it, or stop it")
                dataset_file = queries.store_file(connection, dataset.content)
                training_id = secrets.token_hex(ID_BYTES)
                queries.insert_training(connection, training_id, author, minutes, dataset.frame_count, dataset_file)
            self._reload_and_publish()

    def stop_training(self, training_id: str) -> None:
        with self._lock:
            queries.update_training(self._database, training_id, "stopped")
            self._reload_and_publish()

    def send_order(self, action: ModelAction, model: str, author: str) -> None:
        """Orders every barn to compare a model with its own, or to switch to it."""
        with self._lock:
            model_hash = queries.trained_model_hash(self._database, model)
            if not model_hash and not self._some_barn_has(model):
                raise Refusal(404, "no_model", f"There is no model {model}")
            dataset = zip_checked_frames(self._database)
            if not dataset.frame_count and action != "force":
                raise Refusal(409, "nothing_checked", "Check some frames first: models are compared on those")
            with self._database.transaction() as connection:
                order = ModelOrder(
                    id=secrets.token_hex(ID_BYTES),
                    action=action,
                    model=model,
                    file=queries.stored_file(connection, model_hash) if model_hash else None,
                    frames=queries.store_file(connection, dataset.content) if dataset.frame_count else None,
                )
                queries.insert_order(connection, order, author)
            self._reload_and_publish()

    def _some_barn_has(self, model: str) -> bool:
        reports = self.reports.copy().values()
        return any(model in (report.in_use, report.shipped, *report.earlier) for report in reports)

    def _poll(self) -> None:
        with self._lock:
            if self._job is None:
                self._reload()
            self._publish()  # a barn may have been added
            self._continue_download()

    def _on_model_report(self, event: Event) -> None:
        self.reports[event.barn] = cast(ModelReport, event.message)

    def _on_progress(self, event: Event) -> None:
        progress = cast(TrainingProgress, event.message)
        state = "training" if progress.model else progress.state  # it is done only once its model is here
        with self._lock:
            is_current = queries.update_training(
                self._database, progress.job, state, progress.detail, progress.detail_coded
            )
            if not is_current:
                return
            if progress.model:
                self._model_download = _ModelDownload(progress.job, Download(topics.FROM_TRAINER, "", progress.model))
            elif state == "failed":
                self._reload_and_publish()

    def _on_model_chunk(self, event: Event) -> None:
        with self._lock:
            if self._model_download:
                self._model_download.download.take(cast(Chunk, event.message))
                self._continue_download()

    def _on_chunk_request(self, transfer: FileTransfer, event: Event) -> None:
        self._context.publish(serve_chunk(transfer, event, partial(queries.read_file_range, self._database)))

    def _continue_download(self) -> None:
        """Asks for the model's next chunk. Once it is whole, the barns are ordered to compare it."""
        if not self._model_download:
            return
        training_id, download = self._model_download
        self._context.publish(download.requests(time.monotonic()))
        if not download.content:
            return
        finished = queries.finish_training(self._database, training_id, download.content)
        self._model_download = None
        # A new order would take the place of a switch that is under way, and leave the barns on different models.
        if finished and not self._is_switch_under_way():
            self.send_order("compare", finished["model"], finished["author"])
        self._reload_and_publish()

    def _is_switch_under_way(self) -> bool:
        order = queries.latest_order(self._database)
        if not order or order.action == "compare":
            return False
        outcomes = [self.reports[barn.id].outcome for barn in self._context.site.barns if barn.id in self.reports]
        return not all(outcome and outcome.order == order.id for outcome in outcomes)

    def _reload_and_publish(self) -> None:
        self._reload()
        self._publish()

    def _reload(self) -> None:
        self._job = None  # so that the next poll tries again if the database fails here
        with self._database.transaction() as connection:
            queries.prune_trainings_and_files(connection)
            job = queries.unfinished_job(connection)
        if job is None:
            self._model_download = None
        self._order = queries.latest_order(self._database)
        self._job = job or _NO_JOB

    def _publish(self) -> None:
        events = []
        if self._job:
            events.append(Event(topics.JOB, "", "", self._job))
        if self._order:
            events += [Event(topics.MODEL_ORDER, barn.id, "", self._order) for barn in self._context.site.barns]
        self._context.publish_if_changed(events)
