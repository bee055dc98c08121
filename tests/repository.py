"""Git repositories to work in as a team would."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

# What CI sets, and would make a test's gate look for this project's own pull request.
CI_VARIABLES = (
    "CI_DEFAULT_BRANCH",
    "CI_MERGE_REQUEST_DIFF_BASE_SHA",
    "GITHUB_ACTIONS",
    "GITHUB_BASE_REF",
    "GITHUB_WORKSPACE",
)
_SETTINGS = ("user.name=A", "user.email=a@example.org", "commit.gpgsign=false")


@dataclass
class Repository:
    folder: Path

    @classmethod
    def create(cls, folder, branch="main"):
        Path(folder).mkdir(parents=True, exist_ok=True)
        repository = cls(Path(folder))
        repository.git("init", "-b", branch)
        return repository

    def git(self, *arguments):
        command = ["git", *(part for each in _SETTINGS for part in ("-c", each)), *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "Edit")
        return self.git("rev-parse", "HEAD")

    def branch(self, name, start="main"):
        self.git("checkout", "-b", name, start)

    def pull_request(self, branch, base="main"):
        """Make the merge commit that GitHub tests, and give the name of its ref."""
        self.git("checkout", "--detach", base)
        self.git("merge", "--no-ff", branch, "-m", "Merge")
        self.git("update-ref", ref := "refs/pull/1/merge", "HEAD")
        self.git("checkout", base)
        return ref

    def runner(self, folder, ref):
        """A clone of one commit and no branch, as a CI runner makes it."""
        clone = Repository.create(folder, "master")
        clone.git("remote", "add", "origin", self.folder.as_uri())
        clone.git("fetch", "--no-tags", "--depth=1", "origin", f"+{ref}:refs/remotes/job")
        clone.git("checkout", "--detach", "refs/remotes/job")
        return clone
