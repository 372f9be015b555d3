"""Starts the trainer service."""

from trapnest.service_runner import serve
from trapnest.settings import TrainerSettings
from trapnest_trainer.service import run

serve("trainer", TrainerSettings, run)
