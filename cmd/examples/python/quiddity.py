"""A client for the part tools of `agentsurface serve`, over its local socket.

Install it with pip, or copy this one file into your project. It needs NumPy and msgpack.

    with Client.start() as host:  # or Client(), for a host that is running
        part = host.part("bracket.step")
        hits = part.cast([[5, 5, 30, 0, 0, -1]])
        print(hits.distances)

Lengths are millimetres, and quaternions are w, x, y, z. The arrays that come back are
read-only views of the reply. A Client is for one thread at a time.
"""

from __future__ import annotations

import json
import os
import secrets
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgpack  # type: ignore[import-untyped]
import numpy as np
from numpy.typing import ArrayLike, NDArray

# A frame is its length, a sequence number, its kind, its method, and its payload's length.
_REQUEST = b"\x07request\x0aagent.call"
_HEAD = struct.Struct(f"<iq{len(_REQUEST)}si")
_START = struct.Struct("<iq")


class HostError(Exception):
    """The host refused a call. `reason` is a word to match on, such as "unreadable"."""

    def __init__(self, message: str, code: str, reason: str) -> None:
        super().__init__(message)
        self.code, self.reason = code, reason


class Pose(NamedTuple):
    """Where something is in the world."""

    position: ArrayLike = (0.0, 0.0, 0.0)
    quaternion: ArrayLike = (1.0, 0.0, 0.0, 0.0)


class Item(NamedTuple):
    """A STEP, STL or OBJ file in a scene. The last two state no unit, so they need `units`.

    `component`, a number, a name or a path of names, keeps one of an assembly. It starts from its place in the file.
    """

    path: str | os.PathLike[str]
    pose: Pose | None = None
    units: Literal["um", "mm", "cm", "m", "in", "ft"] | None = None
    component: int | str | list[str] | None = None


@dataclass(frozen=True)
class Hits:
    """What each ray or pixel met. A miss has distance -1, face -1 and a zero normal.

    From a scene, `items` has the index of each hit's item, or -1, and `faceted` lists the items that are meshes.
    """

    distances: NDArray[np.float64]
    faces: NDArray[np.int32]
    normals: NDArray[np.float32]
    warnings: list[str]
    items: NDArray[np.int32] | None = field(default=None, kw_only=True)
    faceted: list[int] = field(default_factory=list, kw_only=True)


@dataclass(frozen=True)
class Closest(Hits):
    """The nearest point of the part to each point. A distance is negative inside a solid."""

    points: NDArray[np.float64]


def find_host() -> str:
    """The address that this user's running `agentsurface serve` announced."""
    marker = Path(tempfile.gettempdir(), "novolis-agent-quiddity.ipc")
    try:
        pid, _, address = marker.read_text(encoding="utf-8").splitlines()[:3]
        if sys.platform != "win32":
            if marker.stat().st_uid != os.getuid():
                raise PermissionError("it is another user's")
            os.kill(int(pid), 0)  # signal 0 only asks whether the process lives
    except (OSError, ValueError) as error:
        address = _announced_at_home()
        if not address:
            raise ConnectionError(f"no live host in {marker} ({error}); start `agentsurface serve`") from error
    return address


def _announced_at_home() -> str:
    """The address of a live host in the user's folder, where one with another TMPDIR is announced too, or ""."""
    if sys.platform == "win32":
        return ""
    import fcntl

    machine = "" if sys.platform == "darwin" else socket.gethostname()
    folder = Path(os.path.expanduser("~"), ".agentsurface", "running", machine)
    for path in sorted(folder.glob("agentsurface-quiddity-*.announce.json")):
        with suppress(OSError, ValueError, KeyError), path.with_suffix(".lock").open("rb") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:  # the host holds it for as long as it lives
                host = json.loads(path.read_bytes())
                if host["surfaceId"] == "quiddity" and path.stat().st_uid == os.getuid():
                    return str(host["addresses"]["ipc"]).removeprefix("ipc://")
    return ""


class Client:
    """A connection to a host. `timeout`, in seconds, is a deadline that the host keeps for each call."""

    _read: Callable[[memoryview], int | None]
    _write: Callable[[bytes], object]
    _child: subprocess.Popen[bytes] | None = None

    def __init__(self, address: str | os.PathLike[str] | None = None, timeout: float | None = None) -> None:
        address = find_host() if address is None else os.fspath(address)
        if sys.platform == "win32":
            name = address if address.startswith("\\\\") else "\\\\.\\pipe\\" + address
            self._link = open(name, "r+b", buffering=0)  # noqa: SIM115 (close closes it)
            self._read, self._write = self._link.readinto, self._link.write
        else:
            self._link = socket.socket(socket.AF_UNIX)
            self._read, self._write = self._link.recv_into, self._link.sendall
            try:
                self._link.connect(address)
            except OSError as error:
                self._link.close()
                raise ConnectionError(f"no host at {address} ({error}); start `agentsurface serve`") from error
        self._options = {"faultDetail": True} | (
            {} if timeout is None else {"timeoutMs": max(1, round(1000 * timeout))}
        )
        self._pack = msgpack.Packer(default=_plain).pack
        self._sequence = 0
        self._buffer = memoryview(bytearray(1 << 18))
        self._start = self._end = 0

    @classmethod
    def start(
        cls,
        *roots: str | os.PathLike[str],
        program: str | os.PathLike[str] = "agentsurface",
        memory_mb: int | None = None,
        timeout: float | None = None,
    ) -> Client:
        """Starts a host for this client alone. It opens no port, and ends with the client or with this process.

        With `roots` it uses only files in those folders. `program` is a path, or a name on the PATH.
        """
        found = shutil.which(os.path.expanduser(program))
        if found is None:
            raise FileNotFoundError(f"there is no program {program!r}; put agentsurface on the PATH, or pass its path")
        command = [found, "serve", "--child", f"--ipc=quiddity-{secrets.token_hex(6)}"]
        command += [f"--root={os.fspath(root)}" for root in roots]
        command += [] if memory_mb is None else [f"--memory-mb={memory_mb}"]
        # In a session of its own, so that a Ctrl-C that Python catches leaves it running.
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        try:
            line = os.fsdecode(child.stdout.readline()) if child.stdout else ""
            if "ipc://" not in line:
                raise ConnectionError(f"{found} did not start; it gave the reason on standard error")
            client = cls(line.partition("ipc://")[2].rstrip("\r\n"), timeout)
        except BaseException:
            child.communicate()  # closing its input ends it
            raise
        client._child = child
        return client

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._link.close()
        child, self._child = self._child, None
        if child is not None:
            child.terminate()  # a process forked from this one may still hold its input open
            child.communicate()

    def part(self, path: str | os.PathLike[str]) -> Part:
        """The part in a STEP file. The host reads it at the first question, and again if it changes."""
        return Part(self, _absolute(path))

    def scene(self, items: Iterable[Item]) -> Scene:
        """Parts that hide one another. The host keeps the parts, so a new scene for each step costs nothing more."""
        placed = [
            {"path": _absolute(path), "pose": _pose(pose), "units": units, "component": component}
            for path, pose, units, component in items
        ]
        return Scene(self, placed)

    def call(self, action: str, **params: Any) -> dict[str, Any]:
        """The answer of any action, as in call("features", path="/parts/bracket.step")."""
        payload = self._pack({"action": action, "params": params, **self._options})
        self._sequence += 1
        try:
            self._write(_HEAD.pack(_HEAD.size - 4 + len(payload), self._sequence, _REQUEST, len(payload)) + payload)
            kind, answer = self._reply()
        except BaseException:
            self.close()  # half a frame may be on its way, so nothing after it could be trusted
            raise
        if kind == b"fault":
            if isinstance(answer, list):  # the host could not read the request, so it gave no detail
                answer = {"message": answer[1]}
            raise HostError(answer["message"], answer.get("code", ""), answer.get("reason", ""))
        return dict(answer)

    def _reply(self) -> tuple[bytes, Any]:
        while True:
            self._fill(_START.size)
            length, sequence = _START.unpack_from(self._buffer, self._start)
            self._fill(4 + length)
            frame = self._buffer[self._start + _START.size : self._start + 4 + length]
            self._start += 4 + length
            kind = bytes(frame[1 : 1 + frame[0]])
            if kind == b"fault" or (kind == b"response" and sequence == self._sequence):
                method = 1 + frame[0]
                return kind, msgpack.unpackb(frame[method + 1 + frame[method] + 4 :])

    def _fill(self, size: int) -> None:
        """Reads until the buffer holds size bytes from its start."""
        if self._start == self._end:
            self._start = self._end = 0
        if self._start + size > len(self._buffer):
            held = self._buffer[self._start : self._end]
            self._buffer = memoryview(bytearray(max(size, len(self._buffer))))
            self._buffer[: len(held)] = held
            self._start, self._end = 0, len(held)
        while self._end - self._start < size:
            count = self._read(self._buffer[self._end :])
            if not count:
                raise ConnectionError("the host closed the connection")
            self._end += count


class _Sensed(ABC):
    """What a part and a scene have in common."""

    @abstractmethod
    def ask(self, action: str, **params: Any) -> dict[str, Any]: ...

    def cast(self, rays: ArrayLike, pose: Pose | None = None, max_distance: float | None = None) -> Hits:
        """The first hit of each ray. The last axis of `rays` is an origin and then a direction."""
        data, shape = _rows(rays, 6)
        answer = self.ask("cast", rays=data, pose=_pose(pose), max_distance=max_distance)
        return Hits(**_hits(answer, "distances", shape))

    def closest(self, points: ArrayLike, pose: Pose | None = None) -> Closest:
        """The nearest point of the surface to each point."""
        data, shape = _rows(points, 3)
        answer = self.ask("closest", points=data, pose=_pose(pose))
        return Closest(**_hits(answer, "distances", shape), points=np.ndarray((*shape, 3), "<f8", answer["points"]))

    def frame(
        self,
        camera: Pose,
        width: int = 64,
        height: int = 64,
        fovy: float = 45.0,
        *,
        pose: Pose | None = None,
        projection: Literal["pinhole", "parallel"] = "pinhole",
        depth: Literal["axial", "range"] = "axial",
        max_distance: float | None = None,
    ) -> Hits:
        """Images of shape (height, width) from a camera that, as in MuJoCo, looks along its -Z with Y up.

        `fovy` is the picture's height: in degrees for a pinhole, and in millimetres for a parallel camera.
        """
        answer = self.ask(
            "frame",
            camera=_pose(camera),
            pose=_pose(pose),
            width=width,
            height=height,
            fovy=fovy,
            projection=projection,
            depth=depth,
            max_distance=max_distance,
        )
        return Hits(**_hits(answer, "depths", (height, width)))


@dataclass(frozen=True)
class Part(_Sensed):
    """A STEP file on a host. In each method, `pose` is where the part is in the caller's world."""

    host: Client
    path: str

    def ask(self, action: str, **params: Any) -> dict[str, Any]:
        """The answer of any part tool, as in ask("part", density=2700)."""
        return self.host.call(action, path=self.path, **params)

    def export_mjcf(self, out: str | os.PathLike[str], **options: Any) -> dict[str, Any]:
        """Writes a MuJoCo model. The options are those of the tool, such as deflection=0.01."""
        return self.ask("export_mjcf", out=_absolute(out), **options)


@dataclass(frozen=True)
class Scene(_Sensed):
    """Several files on a host. Each item has its own pose, so the methods take none."""

    host: Client
    items: list[dict[str, Any]]

    def ask(self, action: str, **params: Any) -> dict[str, Any]:
        """The answer of any tool that takes a scene, as in ask("view")."""
        return self.host.call(action, scene=self.items, **params)


def _absolute(path: str | os.PathLike[str]) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _plain(value: object) -> object:
    if isinstance(value, (np.ndarray, np.generic)):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent to the host")


def _pose(pose: Pose | None) -> dict[str, ArrayLike] | None:
    return None if pose is None else {"position": pose.position, "quaternion": pose.quaternion}


def _rows(values: ArrayLike, columns: int) -> tuple[memoryview | bytes, tuple[int, ...]]:
    array = np.ascontiguousarray(values, "<f8")
    if array.shape[-1] != columns:
        raise ValueError(f"the last axis must have {columns} numbers, but the shape is {array.shape}")
    return array.data.cast("B") if array.size else b"", array.shape[:-1]


def _hits(answer: dict[str, Any], key: str, shape: tuple[int, ...]) -> dict[str, Any]:
    return {
        "distances": np.ndarray(shape, "<f8", answer[key]),
        "faces": np.ndarray(shape, "<i4", answer["faces"]),
        "normals": np.ndarray((*shape, 3), "<f4", answer["normals"]),
        "warnings": answer.get("warnings", []),
        "items": np.ndarray(shape, "<i4", answer["items"]) if "items" in answer else None,
        "faceted": answer.get("faceted", []),
    }
