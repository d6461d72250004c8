"""Finding a repository: in the user's clones first, then in the store, then on the network."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from swe_eval.errors import PassingFault, Ungradable
from swe_eval.git.command import GitError, git, without_credentials
from swe_eval.git.repository import Repository
from swe_eval.records import digest
from swe_eval.store import Store

ON_GITHUB = re.compile(r"\w[\w.-]*/[\w.-]+")
URL = re.compile(r"(https?|ssh|git|file)://.+|[\w.-]+@[\w.-]+:.+")


def folder_for(repo: str) -> str:
    """The `owner__name` of any repository: the last two parts of its name, URL or path."""
    parts = re.split(r"[/:\\]+", without_credentials(repo).rstrip("/").removesuffix(".git").rstrip("/"))
    return "__".join(part for part in parts[-2:] if part.strip(".")) or "repository"


def child_named(parent: Path | None, repo: str) -> Path | None:
    """A repository's folder under `parent`. Letter case is ignored, as GitHub ignores it."""
    if parent is None:
        return None
    name = folder_for(repo)
    if (parent / name).exists():
        return parent / name
    return next(
        (path for path in parent.iterdir() if path.name.lower().removesuffix(".git") == name.lower()), None
    )


@dataclass(frozen=True)
class Clones:
    store: Store
    folder: Path | None = None
    """The user's own clones, each called `owner__name`."""

    def find(self, repo: str, revision: str) -> tuple[Repository, str]:
        """A clone that has the revision, and the revision's commit id."""
        for clone in self._local(repo):
            if commit := clone.resolve(revision):
                return clone, commit
        if ON_GITHUB.fullmatch(repo) and not Path(repo).is_dir():
            return self._fetch(repo, f"https://github.com/{repo}.git", revision)
        if URL.fullmatch(repo):
            return self._fetch(repo, repo, revision)
        if any(self._local(repo)):
            raise PassingFault(f"The clone of {repo} has no commit {revision}. Fetch it there.")
        raise PassingFault(
            f"There is no repository at {repo}. Give owner/name, a git URL or a path, or use --repos."
        )

    def _local(self, repo: str) -> Iterator[Repository]:
        if clone := child_named(self.folder, repo):
            yield Repository.at(clone)
        if Path(repo).expanduser().is_dir():
            yield Repository.at(Path(repo).expanduser())

    def _fetch(self, repo: str, url: str, revision: str) -> tuple[Repository, str]:
        name = without_credentials(url)
        clone = Repository(self.store.cache / "git" / f"{folder_for(repo)}-{digest(name.lower())[:8]}")
        moves = not re.fullmatch(r"[0-9a-f]{7,64}", revision)
        with self.store.lock(clone.git_dir.name):
            if not moves and (commit := clone.resolve(revision)):
                return clone, commit
            # The lock above is ours, so any of git's own were left by a command that was killed.
            for stale in clone.git_dir.glob("**/*.lock"):
                stale.unlink()
            git("init", "--quiet", "--bare", "--template=", clone.git_dir)
            # The URL is given each time and never saved, because it may hold a password.
            fetch = ("-c", "gc.auto=0", "fetch", "--quiet", "--force", "--no-write-fetch-head", "--", url)
            kept = f"refs/swe-eval/{digest(revision)}"
            try:
                clone.git(*fetch, "refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*", online=True)
                if revision == "HEAD" or not clone.resolve(revision):
                    clone.git(*fetch, f"{revision}:{kept}", online=True)
            except GitError as error:
                if re.search("not our ref|couldn't find remote ref", str(error)):
                    raise Ungradable(f"{name} has no commit {revision}") from None
                raise PassingFault(
                    f"Cannot fetch {name}: {str(error).splitlines()[-1] if str(error) else 'git was stopped'}. "
                    f"To work without a network, give --repos a folder with a clone called {folder_for(repo)}."
                ) from None
        if commit := clone.resolve(kept) or clone.resolve(revision):
            return clone, commit
        raise Ungradable(f"{name} has no commit {revision}")
