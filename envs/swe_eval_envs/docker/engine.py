"""The Docker engine that `DOCKER_HOST` or the current context names, and the containers that we own there."""

import re
import socket
import uuid
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import docker
import requests
from docker.errors import APIError, DockerException, ImageNotFound
from filelock import BaseFileLock, FileLock

from swe_eval.errors import PassingFault, SetupError
from swe_eval.git.command import without_credentials
from swe_eval.records import digest
from swe_eval.store import Store
from swe_eval_envs.conda import platform_for

OURS = "swe-eval"
"""The first part of the names of all that we make, and the label that says which store made an image."""
OWNER = f"{OURS}.owner"
"""A container's label: a host, and a file there that stays locked for as long as its command lives."""

_CONNECTIONS = 256
_SLOWEST_CALL_SEC = 1800


class Engine:
    """Making one connects, and removes the containers of commands that have died."""

    def __init__(self, store: Store) -> None:
        try:
            self.api: docker.APIClient = docker.from_env(max_pool_size=_CONNECTIONS).api
            facts = self.api.version()
        except (DockerException, OSError) as error:
            raise SetupError(
                f"No Docker engine answers: {without_credentials(str(error))}\n"
                "Start Docker or Podman, check that you may use its socket, or point DOCKER_HOST at one."
            ) from None
        if facts["Os"] != "linux":
            raise SetupError(f"The Docker engine runs {facts['Os']} containers. Switch it to Linux ones.")
        self.api.timeout = _SLOWEST_CALL_SEC
        self.store, self.architecture = store, str(facts["Arch"])
        self.platform = platform_for(self.architecture)
        self.summary = f"Docker engine {facts['Version']} for {self.platform}"
        self.store_name = digest(socket.gethostname(), str(store.cache))[:8]
        sign = store.cache / "owners" / uuid.uuid4().hex
        sign.parent.mkdir(parents=True, exist_ok=True)
        self._alive = FileLock(sign, thread_local=False)
        self._alive.acquire()
        weakref.finalize(self, _withdraw, self._alive)
        with self.calling("look for containers that were left behind"):
            for each in self.api.containers(all=True, filters={"label": OWNER}):
                if _has_died(each["Labels"][OWNER]):
                    self.remove(each["Id"])

    @contextmanager
    def calling(self, purpose: str) -> Iterator[None]:
        """A lost or refusing engine says nothing about a task, so it is a passing fault."""
        try:
            yield
        except (DockerException, requests.RequestException, ConnectionError) as error:
            why = error.explanation if isinstance(error, APIError) else error
            raise PassingFault(f"Docker cannot {purpose}: {without_credentials(str(why))}") from None

    def volume(self, name: str) -> str:
        """The full name of one of this store's volumes."""
        return f"{OURS}-{self.store_name}-" + re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)

    def image(self, name: str) -> dict[str, Any] | None:
        """What the engine knows of an image that it holds."""
        with self.calling(f"look for {name}"), suppress(ImageNotFound):
            return dict(self.api.inspect_image(name))  # type: ignore[no-untyped-call]
        return None

    @contextmanager
    def container(
        self, image: str, command: list[str], host: dict[str, Any], **options: Any
    ) -> Iterator[str]:
        """A new container that has no privileges, and no network unless `host` names one. It is removed after."""
        confined: dict[str, Any] = {
            "network_mode": "none",
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges"],
            "log_config": {"type": "none"},
        }
        # The name is known before the engine answers, so even an interrupted creation can be undone.
        name = f"{OURS}-{uuid.uuid4().hex[:16]}"
        try:
            with self.calling("run a container"):
                self.api.create_container(
                    image,
                    command[1:],
                    entrypoint=command[:1],
                    name=name,
                    labels={OWNER: f"{socket.gethostname()} {self._alive.lock_file}"},
                    host_config=self.api.create_host_config(**confined | host),
                    healthcheck={"test": ["NONE"]},
                    # The client's proxy settings may hold a password.
                    use_config_proxy=False,
                    **options,
                )
                yield name
        finally:
            self.remove(name)

    def remove(self, container: str) -> None:
        """Kill it at once. If that fails, the next command tries again."""
        with suppress(DockerException, OSError):
            self.api.remove_container(container, v=True, force=True)


def _withdraw(alive: BaseFileLock) -> None:
    alive.release()
    Path(alive.lock_file).unlink(missing_ok=True)


def _has_died(owner: str) -> bool:
    host, _, lock = owner.partition(" ")
    if host != socket.gethostname():
        return False
    try:
        if Path(lock).exists():
            with FileLock(lock, blocking=False):
                pass
    except OSError:
        return False
    return True
