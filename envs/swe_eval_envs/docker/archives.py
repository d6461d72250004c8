"""A layer as a tar archive, for an image or a build context."""

import io
import tarfile
from gzip import GzipFile
from typing import IO

from swe_eval.parallel import check_cancelled
from swe_eval.trees import folders_of
from swe_eval_envs.layers.layer import Layer
from swe_eval_envs.layers.pool import PINNED_TIME


def archive_of(layer: Layer, user: int, into: IO[bytes] | GzipFile, inside: str = "") -> None:
    """Write what a layer has `inside` a folder as a tar archive, with the time that its bytecode expects."""
    entries = {
        path.removeprefix(inside): entry for path, entry in layer.manifest.items() if path.startswith(inside)
    }
    folders = {path for path, entry in entries.items() if entry.kind == "folder"}
    folders.update(*map(folders_of, entries))
    with tarfile.open(fileobj=into, mode="w", format=tarfile.GNU_FORMAT, encoding="utf-8") as archive:
        # With every folder made first, no path can lead through a link that untrusted output supplied.
        for path in (*sorted(folders), *sorted(entries.keys() - folders)):
            check_cancelled()
            member, content = tarfile.TarInfo(path), b""
            member.uid = member.gid = user
            member.mtime, member.mode = PINNED_TIME, 0o755
            if path in folders:
                member.type = tarfile.DIRTYPE
            elif entries[path].kind == "link":
                target = layer.layers.pool.read(entries[path])
                member.type, member.linkname = tarfile.SYMTYPE, target.decode(errors="surrogateescape")
            else:
                content = layer.layers.pool.read(entries[path])
                member.size, member.mode = len(content), 0o644 if entries[path].kind == "file" else 0o755
            archive.addfile(member, io.BytesIO(content))
