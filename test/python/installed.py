"""Tests the installed wheel, with agentsurface on the PATH. Type-checking this file shows that the package is typed.

usage: installed.py PLATE
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

import quiddity
from quiddity import Client, HostError

PLATE = Path(sys.argv[1])


class InstalledTest(unittest.TestCase):
    def test_it_starts_a_host_casts_a_ray_and_leaves_nothing(self) -> None:
        self.assertIn("site-packages", quiddity.__file__)
        with Client.start() as host, Client.start(Path(__file__).parent, memory_mb=200) as confined:
            self.assertEqual(host.part(PLATE).cast([[5, 5, 30, 0, 0, -1]]).distances.tolist(), [20])
            self.assertRaisesRegex(HostError, "outside", confined.part(PLATE).ask, "part")
            self.assertEqual([path.suffix for path in Path(tempfile.gettempdir()).iterdir()], [".sock"] * 2)
        self.assertEqual(os.listdir(tempfile.gettempdir()), [])

    def test_a_path_may_start_from_the_home_folder(self) -> None:
        with mock.patch.dict(os.environ, HOME=str(PLATE.parent)), Client.start("~") as host:
            self.assertEqual(host.part(f"~/{PLATE.name}").ask("part")["faces"], 7)

    def test_the_host_ends_when_python_is_killed(self) -> None:
        program = "import os, quiddity; host = quiddity.Client.start(); os.kill(os.getpid(), 9)"
        self.assertEqual(subprocess.run([sys.executable, "-c", program], check=False).returncode, -signal.SIGKILL)
        deadline = time.monotonic() + 60
        while os.listdir(tempfile.gettempdir()) and time.monotonic() < deadline:
            time.sleep(0.05)
        self.assertEqual(os.listdir(tempfile.gettempdir()), [])

    def test_it_finds_a_host_with_another_temporary_folder_while_that_lives(self) -> None:
        command = ["agentsurface", "serve", f"--root={PLATE.parent}", "--http-port=0", "--tcp-port=0", "--rpc-port=0"]
        with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, HOME=folder):
            with subprocess.Popen(command, env=os.environ | {"TMPDIR": folder}, stdout=subprocess.PIPE) as server:
                try:
                    assert server.stdout is not None
                    server.stdout.readline()  # it prints its addresses once it is announced
                    with Client() as host:
                        self.assertEqual(host.part(PLATE).ask("part")["faces"], 7)
                finally:
                    server.kill()  # which leaves its announcement behind
            self.assertRaisesRegex(ConnectionError, "no live host", Client)

    def test_a_host_that_cannot_start_is_an_error(self) -> None:
        self.assertRaisesRegex(FileNotFoundError, "on the PATH", Client.start, program="absent")
        self.assertRaisesRegex(ConnectionError, "did not start", Client.start, PLATE.with_name("absent"))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
