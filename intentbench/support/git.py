"""Finds the commit that a project is compared with, and reads its files."""

import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Self

from filelock import FileLock

from intentbench.core.errors import InputError, UnavailableError

_USUAL_DEFAULTS = ("main", "master")
# A shallow clone is deepened in these steps, until it reaches the base.
_FETCHES = ("--deepen=1", "--deepen=50", "--unshallow")
_FETCH_SECONDS = 600
_LINK = "120000"
_NAME_IT = "Name the branch or commit to compare with, using --against."


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def around(cls, folder: Path) -> Self | None:
        folders = (folder.resolve(), *folder.resolve().parents)
        return next((cls(each) for each in folders if (each / ".git").exists()), None)

    def git(self, *arguments: str, stdin: str = "", **variables: str) -> str:
        """The command's output. It is empty if git exits with 1, its way of saying "none"."""
        quiet = {"GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"}
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd=self.root,
                env=os.environ | quiet | variables,
                input=os.fsencode(stdin),
                capture_output=True,
                timeout=_FETCH_SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise UnavailableError(f"{self.root}: the gate needs git here: {error}.") from error
        if done.returncode and (done.returncode != 1 or done.stderr):
            said = re.sub(r"://[^/\s]*@", "://", " ".join(os.fsdecode(done.stderr).split()))
            raise UnavailableError(f"{self.root}: `git {arguments[0]}` failed: {said}")
        return os.fsdecode(done.stdout).rstrip("\n\0")

    def commit(self, name: str) -> str:
        return self.git("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}")

    def inside(self, paths: Iterable[Path]) -> list[str]:
        """The names by which git knows those of the paths that lie in its work tree."""
        wholes = list(map(Path, map(os.path.abspath, paths)))
        # The way to the work tree may pass through links, but links inside it are git's own.
        tops = {each for path in wholes for each in (path, *path.parents)}
        tops = {each for each in tops if each.resolve() == self.root}
        return [
            p.relative_to(top).as_posix() for p in wholes for top in tops if p.is_relative_to(top)
        ]

    def ignores_any(self, files: Iterable[Path], *, within: Path) -> bool:
        options = "--others", "--ignored", "--exclude-standard", "-z"
        ignored = self.git("ls-files", *options, "--", *self.inside([within]))
        return not set(ignored.split("\0")).isdisjoint(self.inside(files))

    def base(self, against: str | None, inputs: Sequence[Path]) -> "Commit | None":
        """The commit to compare with, or `None` if there is no commit yet."""
        if against:
            return self._merge_base(against, refresh=False)
        if requested := pull_request_base():
            return self._merge_base(requested, refresh=True)
        if not (head := self.commit("HEAD")):
            return None
        default, branch = self._default_branch(), self.git("branch", "--show-current")
        if branch != default:
            base = self._merge_base(default, refresh=False, prefer_origin=True)
            if branch or base.sha != head:
                return base
        is_edited = self.git("status", "--porcelain", "-uall", "--", *self.inside(inputs))
        headers = self.git("cat-file", "commit", head).partition("\n\n")[0]
        if is_edited or not (parent := re.search(r"^parent (\w+)", headers, re.MULTILINE)):
            return Commit(self, head, "the last commit")
        return Commit(self, self._merge_base(parent[1], refresh=False).sha, "the commit before")

    def _default_branch(self) -> str:
        named = self.git("symbolic-ref", "-q", "refs/remotes/origin/HEAD")
        if name := os.environ.get("CI_DEFAULT_BRANCH") or named.partition("/origin/")[2]:
            return name
        for name in filter(None, [*_USUAL_DEFAULTS, self.git("config", "init.defaultBranch")]):
            if self.commit(f"refs/remotes/origin/{name}") or self.commit(f"refs/heads/{name}"):
                return name
        if self._has_origin:
            listing = self.git("ls-remote", "--symref", "origin", "HEAD")
            names = re.findall(r"^ref: refs/heads/(\S+)", listing)
        else:
            names = self.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()
        if len(names) != 1:
            raise InputError(f"{self.root}: cannot tell which branch is the default. {_NAME_IT}")
        return str(names[0])

    def _merge_base(self, name: str, *, refresh: bool, prefer_origin: bool = False) -> "Commit":
        """Where HEAD left the branch or commit `name`, fetching what the clone lacks."""
        is_sha, branch = re.fullmatch(r"[0-9a-f]{40,64}", name), name.removeprefix("origin/")
        remote = name if is_sha else f"refs/remotes/origin/{branch}"
        wanted = name if is_sha else f"+refs/heads/{branch}:{remote}"
        names = [remote, f"refs/heads/{name}"] if prefer_origin or refresh else [name, remote]
        # A pull request from a fork may itself be on a branch of the base's name.
        if refresh and (self._has_origin or self.git("branch", "--show-current") == name):
            names = [remote]

        def found() -> str:
            tip = next(filter(None, map(self.commit, names)), "")
            # A merge that is not yet committed already holds the other side's changes.
            heads = filter(None, ["HEAD", self.commit("MERGE_HEAD")])
            return tip and self.git("merge-base", tip, *heads)

        problem = "it has no commit in common with this one"
        # Under xdist every worker looks, and git lets only one fetch at a time.
        with FileLock(self.root / self.git("rev-parse", "--git-path", "intentbench.lock")):
            for depth in _FETCHES:
                if found() and not (refresh and depth == _FETCHES[0]):
                    break
                is_shallow = self.git("rev-parse", "--is-shallow-repository") == "true"
                try:
                    self.git("fetch", "-q", "--no-tags", *[depth] * is_shallow, "origin", wanted)
                except UnavailableError as error:
                    problem = str(error).removeprefix(f"{self.root}: ").rstrip(".")
                    break
        if sha := found():
            is_origins = next(filter(self.commit, names)) == remote
            return Commit(
                self, sha, "the base" if is_sha else f"origin/{branch}" if is_origins else name
            )
        raise UnavailableError(
            f'{self.root}: cannot get "{name}" to compare with, since {problem}. Check the name, '
            "and let git fetch it from origin, or clone the whole history."
        )

    @cached_property
    def _has_origin(self) -> bool:
        return "origin" in self.git("remote").split()


def pull_request_base() -> str:
    """The base that GitHub or GitLab names in a pull request's job, or else `""`."""
    variables = "GITHUB_BASE_REF", "CI_MERGE_REQUEST_DIFF_BASE_SHA"
    return next(filter(None, map(os.environ.get, variables)), "")


@dataclass(frozen=True)
class Commit:
    repository: Repository
    sha: str
    name: str

    def __str__(self) -> str:
        return f"{self.name} ({self.sha[:7]})"

    @cached_property
    def _modes(self) -> dict[str, str]:
        listing = self.repository.git("ls-tree", "-r", "-z", self.sha).split("\0")
        entries = (entry.partition("\t") for entry in listing if " blob " in entry[:12])
        return {name: details.split()[0] for details, _, name in entries}

    def named(self, name: str) -> list[Path]:
        """Its files of this name, as paths in the work tree."""
        root = self.repository.root
        return [root / each for each in self._modes if PurePosixPath(each).name == name]

    def copy(self, path: Path, folder: Path) -> Path | None:
        """Copy its version of a file or folder into `folder`, or return `None` if it has none."""
        repository, tree = self.repository, folder.resolve() / "tree"
        if not (wanted := repository.inside([path])):
            return None
        index = {"GIT_INDEX_FILE": str(folder.resolve() / "index")}
        copy, done = tree / wanted[0], set[str]()
        while names := [n for n in self._modes if n not in done and _is_on_the_way(n, wanted)]:
            done.update(names)
            repository.git("read-tree", self.sha, **index)
            arguments = "checkout-index", "-f", "-z", "--stdin", f"--prefix={tree.as_posix()}/"
            repository.git(*arguments, stdin="\0".join(names), **index)
            wanted = []
            for link in (tree / name for name in names if self._modes[name] == _LINK):
                # A link that leaves the copy would lead to today's files.
                with suppress(ValueError):
                    wanted.append(link.resolve().relative_to(tree).as_posix())
                    continue
                return None
        return copy if copy.exists() else None


def _is_on_the_way(name: str, paths: Iterable[str]) -> bool:
    """Whether a file is one of the paths, lies in one, or is a link that leads to one."""
    return any(
        path == "." or f"{name}/".startswith(f"{path}/") or path.startswith(f"{name}/")
        for path in paths
    )
