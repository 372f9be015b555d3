"""The rfid service: the barn's gateway. It polls the readers' lines, and takes in what other sensors say."""

import logging
from concurrent.futures import ThreadPoolExecutor

from trapnest import topics
from trapnest.bus import Bus
from trapnest.control import Pairing
from trapnest.messages import NestState
from trapnest.service import Service
from trapnest.settings import BarnSettings
from trapnest_rfid.intake import Intake
from trapnest_rfid.polling import LinePoller

log = logging.getLogger(__name__)


def run(service: Service[BarnSettings]) -> None:
    _warn_of_unverified_profiles(service)
    filters = [channel.filter(barn.id) for barn in service.barns for channel in (topics.STATE, topics.PAIRING)]
    with Intake(service) as intake, Bus(service.settings.mqtt_url, service.client_name, filters) as bus:
        lines = [LinePoller(service.site, barn, line, bus) for barn in service.barns for line in barn.polled_lines]
        line_of = {(post.barn, post.nest): line for line in lines for post in line.posts.values()}
        workers: list[Intake | LinePoller] = [intake, *lines]
        log.info("Polling %d readers on %d lines", len(line_of), len(lines))
        with ThreadPoolExecutor(len(lines) + 1) as threads:
            polling = [threads.submit(each.run) for each in workers]
            try:
                while not service.stopping.is_set() and not any(work.done() for work in polling):
                    for event in bus.receive(timeout_s=1):
                        if isinstance(event.message, NestState) and (line := line_of.get((event.barn, event.device))):
                            line.hear(event.device, event.message)
                        elif isinstance(event.message, Pairing):
                            for line in lines:
                                line.search(event.barn, event.message)
            finally:
                for each in workers:
                    each.stop()
        for work in polling:
            work.result()  # a fault in one thread ends the service, to be started again


def _warn_of_unverified_profiles(service: Service[BarnSettings]) -> None:
    for name in {reader.profile for barn in service.barns for reader in barn.readers.values()}:
        if not service.site.profiles[name].verified:
            log.warning("The reader profile %s is unverified. Check it with `trapnest probe --band`", name)
