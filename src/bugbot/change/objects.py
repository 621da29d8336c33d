"""A private git object store that borrows from the repository's and never writes to it."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from bugbot.change.git import Repository, run_git, split_paths

FILE, EXECUTABLE, SYMLINK, SUBMODULE = "100644", "100755", "120000", "160000"


class Entry(Struct, frozen=True, array_like=True):
    mode: str
    blob: str


class Change(Struct, frozen=True):
    """One path before and after. None means that it does not exist."""

    path: str
    before: Entry | None
    after: Entry | None
    old_path: str = ""  # when renamed


def parse_changes(raw: bytes) -> list[Change]:
    """Read the output of `git diff-tree -r -z`."""
    fields = iter(split_paths(raw))
    changes = []
    for header in fields:
        old_mode, new_mode, old_blob, new_blob, status = header[1:].split()
        old_path = next(fields) if status.startswith("R") else ""
        before = Entry(old_mode, old_blob) if int(old_mode) else None
        after = Entry(new_mode, new_blob) if int(new_mode) else None
        changes.append(Change(next(fields), before, after, old_path))
    return changes


DIFF_TREE = ("diff-tree", "-r", "-z", "--no-abbrev", "--ignore-submodules=none")


class ObjectStore:
    def __init__(self, repo: Repository, folder: Path) -> None:
        self.repo = repo
        self.folder = folder
        borrowed = str(repo.common_dir / "objects").replace("\\", "\\\\").replace('"', '\\"')
        self.env = {"GIT_OBJECT_DIRECTORY": str(folder), "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{borrowed}"'}
        self._entries: dict[str, dict[str, Entry]] = {}
        self._blobs: dict[str, bytes] = {"": b""}
        (folder / "pack").mkdir(parents=True, exist_ok=True)

    def git(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        return self.repo.git(*args, stdin=stdin, env=self.env | dict(env or {}))

    def create(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        """Run a command that prints the id of a new object."""
        return self.git(*args, stdin=stdin, env=env).decode().strip()

    def entries(self, tree: str) -> dict[str, Entry]:
        if tree not in self._entries:
            rows = (row.split("\t", 1) for row in split_paths(self.git("ls-tree", "-r", "-z", "--full-tree", tree)))
            self._entries[tree] = {path: Entry(head[:6], head.rpartition(" ")[2]) for head, path in rows}
        return self._entries[tree]

    def changes(self, old: str, new: str, renames: bool = False) -> list[Change]:
        return parse_changes(self.git(*DIFF_TREE, "-M" if renames else "--no-renames", old, new))

    def sizes(self, objects: Iterable[str]) -> dict[str, int]:
        """The size of each of these objects that exists."""
        rows = self.git("cat-file", "--batch-check", stdin="".join(f"{name}\n" for name in objects).encode()).decode()
        return {row[0]: int(row[2]) for row in map(str.split, rows.splitlines()) if len(row) == 3}

    def stream(self, blobs: Sequence[str]) -> Iterator[bytes]:
        """The contents of many blobs, holding only some in memory at a time."""
        for start in range(0, len(blobs), 1000):
            yield from read_blobs(self.repo, blobs[start : start + 1000], self.env)

    def preload(self, blobs: Iterable[str]) -> None:
        missing = [blob for blob in set(blobs) if blob not in self._blobs]
        self._blobs.update(zip(missing, self.stream(missing), strict=True))

    def read(self, blob: str) -> bytes:
        self.preload([blob])
        return self._blobs[blob]

    def read_path(self, tree: str, path: str) -> bytes | None:
        entry = self.entries(tree).get(path)
        return self.read(entry.blob) if entry and entry.mode != SUBMODULE else None

    def write(self, data: bytes) -> str:
        blob = self.create("hash-object", "-w", "--no-filters", "--stdin", stdin=data)
        self._blobs[blob] = data
        return blob

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="tmp", dir=self.folder) as folder:
            yield Path(folder)

    def with_entries(self, tree: str, entries: Mapping[str, Entry | None]) -> str:
        """A tree like `tree`, with these paths replaced or, for None, removed."""
        if not entries:
            return tree
        rows = {path: entry or Entry("0", "0" * len(tree)) for path, entry in entries.items()}
        listing = b"".join(os.fsencode(f"{entry.mode} {entry.blob}\t{path}\0") for path, entry in rows.items())
        with self.scratch() as folder:
            env = {"GIT_INDEX_FILE": str(folder / "index")}
            self.git("read-tree", tree, env=env)
            self.git("update-index", "-z", "--index-info", stdin=listing, env=env)
            return self.create("write-tree", env=env)

    def merge(self, ancestor: str, ours: str, theirs: str) -> str | None:
        """The three-way merge of blobs, or None on a conflict."""
        with self.scratch() as folder:
            for name, blob in (("ours", ours), ("ancestor", ancestor), ("theirs", theirs)):
                (folder / name).write_bytes(self.read(blob))
            done = run_git(folder, "merge-file", "--stdout", "ours", "ancestor", "theirs")
        return None if done.returncode else self.write(done.stdout)

    def pack(self, wanted: str, without: str, target: Path) -> None:
        """Copy the objects of `wanted` that `without` lacks into the object folder `target`."""
        revisions = f"{wanted}\n" + (f"^{without}\n" if without else "")
        pack = self.git("pack-objects", "--revs", "--stdout", "--quiet", "--window=0", stdin=revisions.encode())
        self.git("index-pack", "--stdin", stdin=pack, env={"GIT_OBJECT_DIRECTORY": str(target)})


def read_blobs(repo: Repository, blobs: Sequence[str], env: Mapping[str, str] | None = None) -> Iterator[bytes]:
    output = repo.git("cat-file", "--batch=%(objectsize)", stdin="".join(f"{b}\n" for b in blobs).encode(), env=env)
    position = 0
    for _ in blobs:
        start = output.index(b"\n", position) + 1
        end = start + int(output[position:start])
        yield output[start:end]
        position = end + 1
