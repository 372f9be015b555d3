"""`python -m trapnest_host` writes the broker's folder from the environment. Compose runs it at each start."""

import sys
from pathlib import Path

from trapnest.errors import TrapnestError
from trapnest_host.mosquitto import write_folder
from trapnest_host.ports import ALL_INTERFACES
from trapnest_host.settings import values_in_environment

settings = values_in_environment()
folder = Path(settings["DATA"])
port = int(settings["BROKER_PORT"])
try:
    write_folder(folder, settings["BROKER_SECRET"], ALL_INTERFACES, port, settings)
except TrapnestError as error:
    sys.exit(str(error))
