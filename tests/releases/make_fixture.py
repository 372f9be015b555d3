"""Makes a release's fixture by running that release: `python -m tests.releases.make_fixture COMMIT`.

Run it once for each release, in a checkout that has the commit, and commit the folder that it writes. It takes a few
minutes, since it waits for real alerts. `--keep FOLDER` also keeps the whole site, with Postgres's own files.
"""

import argparse
import io
import json
import lzma
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from zipfile import ZipFile

import httpx
import psycopg
from redis import Redis

from tests.barnyard import eventually
from tests.releases.fixture import RELEASES, ReleaseFixture, items_of, postgres_of, publish_json, webhook_receiver
from tests.releases.made_up_farm import ROUTES, SITE, MadeUpFarm
from trapnest_host.ports import free_port
from trapnest_host.programs import program

CHECKOUT = RELEASES.parents[1]
SOURCE_FOLDERS = ("shared", "services", "tools", "infra")
LEFT_OUT = ("data/postgres", "data/logs")  # the first is too large, and the second names this machine's paths
QUEUES = ("counter_post", "retrace", "stale", "unnumbered_changes")


class RunningRelease:
    """A site that the released code runs, reached through its commands, its API and its broker."""

    def __init__(self, source, folder):
        self.folder = folder
        self._environment = os.environ | {"PYTHONPATH": os.pathsep.join(str(source / name) for name in SOURCE_FOLDERS)}
        self._trapnest = [sys.executable, "-P", "-m", "trapnest_cli"]

    @contextmanager
    def up(self):
        command = [*self._trapnest, "up", "--site", "site.yaml", "--data", "data", "--port", str(free_port())]
        with subprocess.Popen(command, cwd=self.folder, env=self._environment) as process:
            try:
                eventually(lambda: process.poll() is not None or (self.folder / "data/runtime.json").exists(), 300)
                self._runtime = json.loads((self.folder / "data/runtime.json").read_text())
                self._settings = json.loads((self.folder / "data/settings.json").read_text())
                headers = {"Authorization": f"Bearer {self._runtime['token']}", "X-Requested-With": "trapnest"}
                base_url = f"{self._runtime['api']}/api/v1/"
                with httpx.Client(base_url=base_url, headers=headers, timeout=60, trust_env=False) as self.api:
                    yield self
            finally:
                process.terminate()  # it kills a frozen service in the end, and so that service's work stays undone

    def command(self, *words):
        command = [*self._trapnest, *words, "--data", "data"]
        return subprocess.check_output(command, cwd=self.folder, env=self._environment, text=True)

    def sign_in(self, name, password):
        del self.api.headers["Authorization"]
        self.send("POST", "session", name=name, password=password)

    def send(self, method, path, /, **body):
        answer = self.api.request(method, path, json=body or None)
        assert answer.is_success, f"{method} {path}: {answer.text}"
        return answer.json() if answer.content else None

    def get(self, path):
        return self.send("GET", path)

    def items(self, path):
        answer = self.get(path)
        return items_of(answer)

    def publish(self, messages):
        publish_json(self._settings["MQTT_URL"], messages)

    def freeze(self, service):
        os.kill(self._runtime["processes"][service], signal.SIGSTOP)

    def thaw(self, service):
        os.kill(self._runtime["processes"][service], signal.SIGCONT)

    def count(self, rows):
        with psycopg.connect(self._settings["POSTGRES_URL"]) as connection:
            return connection.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]

    def unconfirmed_visits_with_eggs(self, barn):
        with Redis.from_url(self._settings["REDIS_URL"]) as redis:
            records = [json.loads(entry.partition(b" ")[2]) for entry in redis.hvals("counter:outbox")]
        return [record for record in records if record["barn"] == barn and record.get("eggs")]


def make_fixture(commit, scratch, keep):
    source = _check_out(commit, scratch / "source")
    folder = scratch / "farm"
    folder.mkdir()
    (folder / "site.yaml").write_text(SITE, encoding="utf-8")
    release = RunningRelease(source, folder)
    fixture = ReleaseFixture(commit)
    fixture.folder.mkdir(exist_ok=True)
    with webhook_receiver() as receiver:
        with release.up():
            facts = MadeUpFarm(release, receiver).play()
            release.command("backup", "--out", "backup.zip")
        if keep:
            subprocess.run(["cp", "-a", folder, keep], check=True)
        shutil.copyfile(folder / "backup.zip", fixture.backup)
        _pack_site(folder, fixture.site_archive)
        fixture.database_dump.write_bytes(lzma.compress(_dump_database(folder / "data")))
        receiver.status = 204
        stopped = datetime.now(UTC)
        with release.up():
            facts["answers"] = _settled_answers(release, stopped)
            facts["models"] = json.loads((folder / "data/detector/models/history.json").read_text())["entries"]
    fixture.facts_file.write_bytes(lzma.compress(json.dumps(facts, indent=1).encode()))
    _check(fixture, [scratch, CHECKOUT, sys.prefix])
    return fixture


def _check_out(commit, folder):
    sources = subprocess.check_output(["git", "archive", commit, *SOURCE_FOLDERS], cwd=CHECKOUT)
    with tarfile.open(fileobj=io.BytesIO(sources)) as archive:
        archive.extractall(folder, filter="data")
    return folder


def _pack_site(folder, path):
    def without_owner(member):
        if member.name in LEFT_OUT:
            return None
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

    with tarfile.open(path, "w:xz") as archive:
        for name in ("site.yaml", "data"):
            archive.add(folder / name, name, filter=without_owner)


def _dump_database(data):
    with postgres_of(data) as url:
        return subprocess.check_output([program("pg_dump"), url])


def _settled_answers(release, stopped):
    """Returns what the release's own API answers, once it has done the work that was left waiting.

    Alerts that it raises after the time `stopped` are not in the fixture, and so are left out.
    """
    eventually(lambda: any(visit["eggs"] for visit in release.items("visits?barn=west")), 120)
    eventually(lambda: not any(release.count(queue) for queue in QUEUES), 120)
    answers = {route: release.items(route) for route in ROUTES}
    new_alerts = {str(each["id"]) for each in answers["alerts"] if datetime.fromisoformat(each["raised"]) > stopped}
    answers["alerts"] = [each for each in answers["alerts"] if str(each["id"]) not in new_alerts]
    answers["deliveries"] = [
        each for each in answers["deliveries"] if each["kind"] != "alert" or each["key"] not in new_alerts
    ]
    return answers


def _check(fixture, local_paths):
    """Fails if the fixture would prove nothing about a table or a route, or if it names a path of this machine."""
    for tables in (fixture.tables_of_backup(), fixture.tables_of_data_folder()):
        empty = [name for name, table in tables.items() if not table.rows]
        assert not empty, f"The made-up farm leaves these tables empty: {empty}"
    empty = [route for route, answer in fixture.facts()["answers"].items() if not answer]
    assert not empty, f"The made-up farm leaves these routes with nothing to serve: {empty}"
    contents = [lzma.decompress(path.read_bytes()) for path in fixture.folder.glob("*.xz")]
    with ZipFile(fixture.backup) as archive:
        contents += [archive.read(name) for name in archive.namelist()]
    for path in local_paths:
        assert not any(os.fsencode(path) in content for content in contents), f"The fixture names {path}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", help="the released commit, as a short hash")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="gets a copy of the whole site")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print(f"Wrote {make_fixture(args.commit, Path(scratch), args.keep).folder}")
