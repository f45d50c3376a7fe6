"""A PostgreSQL server of the tests' own, on loopback."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

PASSWORD = "kagi-7Qx9"


def find_programs():
    folders = [*sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True), *os.environ["PATH"].split(os.pathsep)]
    return next((Path(folder) for folder in folders if Path(folder, "initdb").exists()), None)


class Server:
    def __init__(self, programs):
        self._programs = programs
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        self._folder = Path(tempfile.mkdtemp(prefix="tracestore-postgres-"))
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._folder, self._user)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self._run("initdb", "-D", "data", "-U", "tester", "-A", "md5", "--pwfile=password", "-E", "UTF8", "--no-sync")
        self.control("start")

    def control(self, action):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync=off"
        self._run("pg_ctl", action, "-D", "data", "-w", "-m", "fast", "-l", "server.log", "-o", options)

    def url(self, database="postgres", password=PASSWORD):
        return f"postgresql://tester:{password}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        import psycopg

        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"create database {name}")
        return self.url(name)

    def remove(self):
        self.control("stop")
        shutil.rmtree(self._folder)

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)
