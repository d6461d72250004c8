"""Images made by adding to one another, each named by what it was made from."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from docker.errors import APIError

from swe_eval.records import digest
from swe_eval_envs.docker.archives import archive_of
from swe_eval_envs.docker.engine import OURS, OWNER, Engine
from swe_eval_envs.layers.layer import Layer


@dataclass(frozen=True)
class Ground:
    """An image that layers are stacked on."""

    image: str
    user: int
    """Who runs its jobs, and owns the layers' files."""
    key: str
    """What it was made from, which stays the same if it has to be made again."""


def cached(engine: Engine, kind: str, key: str, make: Callable[[str], None]) -> str:
    """The name of an image, which `make` is given if the engine does not hold it yet."""
    name = f"{OURS}/{kind}:{key}"
    if not engine.image(name):
        with engine.store.lock(f"image-{key}"):
            if not engine.image(name):
                make(name)
    return name


def commit(engine: Engine, container: str, name: str) -> None:
    """Keep a container's files as an image, without what would make that look like one of our jobs."""
    repository, _, tag = name.rpartition(":")
    plain = {"Labels": {OURS: engine.store_name, OWNER: ""}, "Entrypoint": [], "Cmd": ["/bin/bash"]}
    engine.api.commit(container, repository, tag, conf=plain)


def stacked(engine: Engine, ground: Ground, layers: Sequence[Layer]) -> str:
    """An image with the layers on top of the ground. Equal lower parts are shared."""
    if not layers:
        return ground.image

    def make(name: str) -> None:
        below = stacked(engine, ground, layers[:-1])
        with engine.store.scratch() as scratch, tempfile.TemporaryFile(dir=scratch) as archive:
            archive_of(layers[-1], ground.user, archive)
            archive.seek(0)
            with engine.container(below, ["true"], {}) as container:
                engine.api.put_archive(container, "/", archive)
                commit(engine, container, name)

    return cached(engine, "layers", digest(ground.key, ground.user, [layer.name for layer in layers]), make)


def prune(engine: Engine, *, dry_run: bool = False) -> int:
    """Remove this store's images and volumes that no container is using, and give their size in bytes."""
    with engine.calling("free its disk"):
        usage = engine.api.df()
        volumes = [
            volume
            for volume in usage["Volumes"] or ()
            if volume["Name"].startswith(engine.volume("")) and not volume["UsageData"]["RefCount"]
        ]
        sizes = {image["Id"]: image["Size"] for image in engine.api.images(all=True)}
        images = [
            image
            for image in engine.api.images(f"{OURS}/*", filters={"label": f"{OURS}={engine.store_name}"})
            if not engine.api.containers(all=True, filters={"ancestor": image["Id"]})
        ]
        # An image's size includes those below it, so the largest are the outermost.
        for image in () if dry_run else sorted(images, key=lambda image: -image["Size"]):
            for name in image["RepoTags"]:
                with suppress(APIError):
                    if name.startswith(f"{OURS}/"):
                        engine.api.remove_image(name)
        for volume in () if dry_run else volumes:
            with suppress(APIError):
                engine.api.remove_volume(volume["Name"])
    own_sizes = (image["Size"] - sizes.get(image["ParentId"], 0) for image in images)
    return int(sum(own_sizes) + sum(volume["UsageData"]["Size"] for volume in volumes))
