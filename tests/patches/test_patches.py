import base64
import os
import re
import subprocess
import tempfile
import zlib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swe_eval.errors import PatchError
from swe_eval.git.command import git
from swe_eval.patches import limits
from swe_eval.patches.apply import apply_patch
from swe_eval.trees import Changed, File


class Files(dict):
    @property
    def paths(self):
        return self


def patched(patch, files, **options):
    tree = Files({path: file if isinstance(file, File) else File(file) for path, file in files.items()})
    after = Changed(tree, apply_patch(patch, tree, **options).changes)
    return {path: after.get(path) for path in after.paths}


def git_diff(before, after, *options):
    """The diff that real git writes between two trees."""
    modes = {"file": b"100644", "executable": b"100755", "link": b"120000"}
    stream = b""
    for name, files in ((b"before", before), (b"after", after)):
        stream += b"commit refs/heads/%s\ncommitter a <a> 0 +0000\ndata 0\n" % name
        for path, (content, kind) in files.items():
            quoted = b"".join(b"\\%03o" % byte for byte in os.fsencode(path))
            stream += b'M %s inline "%s"\ndata %d\n%s\n' % (modes[kind], quoted, len(content), content)
    with tempfile.TemporaryDirectory() as folder:
        git("init", "-q", "--bare", "--template=", folder)
        git("fast-import", "--quiet", cwd=Path(folder), stdin=stream)
        return git("diff", *options, "before", "after", cwd=Path(folder))


AWKWARD_LINES = [
    b"",
    b" ",
    b"-- a/f",
    b"++ b/f",
    b"@@ -1 +1 @@",
    b"```",
    b"\\ x",
    b"\xe9",
    b"- ",
    b"x\r",
    b"\x0c",
]
NAMES = ["f", "a/f", "b/g", "d/sp ace", "d/x b/y", "é", "\udce9", 'q"\\', "t\tab", "end "]
lines = st.lists(st.sampled_from([b"%d" % n for n in range(8)] + AWKWARD_LINES), max_size=30)
kinds = st.sampled_from(["file", "file", "executable"])


@st.composite
def tree_pairs(draw):
    """A tree, and the same with files edited, moved, added and deleted."""
    names = draw(st.permutations(NAMES))
    before, after = {}, {}
    for name, other in zip(
        names[: draw(st.integers(1, 3))], names[draw(st.sampled_from([1, 5])) :], strict=False
    ):
        old = draw(lines)
        new = list(old)
        for _ in range(draw(st.integers(0, 3))):
            at = draw(st.integers(0, len(new)))
            new[at : at + draw(st.integers(0, 2))] = draw(lines)[:3]
        ending = draw(st.sampled_from([b"\n", b"\n", b"\r\n", b"\0" * 9]))
        old_file, new_file = (
            File(ending.join(each) + draw(st.sampled_from([ending, ending, b""])), draw(kinds))
            for each in (old, new)
        )
        fate = draw(st.sampled_from(["edit", "edit", "edit", "move", "copy", "add", "delete", "link"]))
        if fate != "add":
            before[name] = old_file
        if fate == "copy":
            after[name] = old_file
        if fate != "delete":
            after[other if fate in ("move", "copy") else name] = (
                File(b"f", "link") if fate == "link" else new_file
            )
    return before, after


OPTIONS = [
    [],
    ["-U0"],
    ["-U1"],
    ["--no-renames"],
    ["-C", "-C"],
    ["--no-prefix"],
    ["--src-prefix=i/", "--dst-prefix=w/"],
]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(tree_pairs(), st.sampled_from(OPTIONS))
def test_whatever_git_writes_gives_the_tree_it_was_written_from(pair, options):
    before, after = pair
    patch = git_diff(before, after, "--binary", *options)
    assert patched(patch, before) == after
    if options in ([], ["-U1"], ["-C", "-C"]):
        assert apply_patch(patch, Files(before)).repairs == []


def with_wrong_counts(patch):
    return re.sub(rb"(?m)^@@ -(\d+),[1-9]\d* \+(\d+),\d+", rb"@@ -\1,1 +\2,99", patch)


UNTIDINESS = {
    "added the final newline": lambda patch: patch[:-1],
    "removed carriage returns added in transport": lambda patch: patch.replace(b"\n", b"\r\n"),
    "took the diff out of a Markdown fence": lambda patch: b"Fix:\n```diff\n" + patch + b"```\n+ done\n",
    "removed the indentation of the whole diff": lambda patch: b"".join(
        b"   " + line + b"\n" for line in patch.split(b"\n")[:-1]
    ),
    "recounted a hunk": with_wrong_counts,
    "moved a hunk to the lines that it matches": lambda patch: patch.replace(b"\n@@ -", b"\n@@ -10"),
    "read paths that lack the a/ and b/ prefixes": lambda patch: patch.replace(b" a/", b" ").replace(
        b" b/", b" "
    ),
}


@pytest.mark.parametrize("repair", UNTIDINESS)
@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(st.sets(st.integers(0, 39), min_size=1, max_size=5), st.sampled_from([b"\n", b"\r\n"]))
def test_an_untidy_patch_gives_the_tidy_result_and_its_repair_is_recorded(repair, edited, ending):
    before = {"d/f": File(b"".join(b"line %d\xe9%s" % (n, ending) for n in range(40)))}
    after = {"d/f": File(b"".join(b"line %d\xe9%s" % (n + 100 * (n in edited), ending) for n in range(40)))}
    applied = apply_patch(UNTIDINESS[repair](git_diff(before, after)), Files(before))
    assert (applied.changes, applied.repairs) == (after, [repair])


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([b"a\n", b"b\n"]), min_size=8, max_size=20), st.integers(4, 8), st.integers(1, 9)
)
def test_a_task_s_own_shifted_hunk_goes_where_git_puts_it(old, at, shift):
    before = {"f": File(b"".join(old))}
    patch = git_diff(before, {"f": File(b"".join([*old[:at], b"new\n", *old[at:]]))}, "-U2")
    shifted = b"".join(old[-shift:] + old)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "f").write_bytes(shifted)
        git("apply", cwd=Path(folder), stdin=patch)
        assert patched(patch, {"f": shifted}, trusted=True) == {"f": File(Path(folder, "f").read_bytes())}


HEAD = b"--- a/f\n+++ b/f\n"
ABC = b"a\nb\nc\n"
EDIT = b"@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n"


@pytest.mark.parametrize(
    ("patch", "before", "after"),
    [
        (HEAD + b"@@ @@\n a\n-b\n+B\n", ABC, b"a\nB\nc\n"),
        (b"\xef\xbb\xbf" + HEAD + EDIT, ABC, b"a\nB\nc\n"),
        (HEAD + b"@@ -1,3 +1,3 @@\n-a\n+A\n\n c\n", b"a\n\nc\n", b"A\n\nc\n"),
        (HEAD + EDIT + b"\n- b is now B\n", ABC, b"a\nB\nc\n"),
        (HEAD + EDIT + b"-- \n2.39.5\n\n", ABC, b"a\nB\nc\n"),
        (HEAD + b"@@ -1 +1 @@\n-a\n+A\n\n-c\n+C\n", b"a\n\nc\n", b"A\n\nC\n"),
        (HEAD + EDIT, b"a\r\nb\r\nc\r\n", b"a\r\nB\r\nc\r\n"),
        (HEAD + EDIT, b"a\nb\nc", b"a\nB\nc"),
        (HEAD + b"@@ -1,2 +1,3 @@\n a\n b\n+c\n", b"a\nb", b"a\nb\nc"),
        (HEAD + b"@@ -1 +1 @@\n-a\n+A\n@@ -4 +4 @@\n-x\n+X\n", b"0\na\nx\n1\nx\n", b"0\nA\nx\n1\nX\n"),
        (b"--- f.orig\n+++ f\n" + EDIT, ABC, b"a\nB\nc\n"),
        (b"--- f  2020-01-01 10:00:00\n+++ f.new  2020-01-01 10:00:01\n" + EDIT, ABC, b"a\nB\nc\n"),
        (b"--- x/f\t1970-01-01 00:00:00\n+++ y/f\t1970-01-01 00:00:00\n" + EDIT, ABC, b"a\nB\nc\n"),
        (
            b"diff --git a/p b/p\nnew file mode 100644\nBinary files /dev/null and b/p differ\n"
            + HEAD
            + EDIT,
            ABC,
            b"a\nB\nc\n",
        ),
    ],
)
def test_patches_as_people_write_them(patch, before, after):
    assert patched(patch, {"f": before}) == {"f": File(after)}


def test_diff_of_two_folders_adds_and_deletes(tmp_path):
    for name, content in {"old/gone": b"1\n", "old/f": ABC, "new/f": b"a\n", "new/added": b"2\n"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    patch = subprocess.run(["diff", "-ruN", "old", "new"], cwd=tmp_path, capture_output=True).stdout
    assert patched(patch, {"gone": b"1\n", "f": ABC}) == {"f": File(b"a\n"), "added": File(b"2\n")}


def moving(old, new, verb=b"rename"):
    return b"diff --git a/%s b/%s\n%s from %s\n%s to %s\n" % (old, new, verb, old, verb, new)


def adding(path, mode=b"100644"):
    return b"diff --git a/%s b/%s\nnew file mode %s\n@@ -0,0 +1 @@\n+x\n" % (path, path, mode)


def test_two_files_trade_places():
    assert patched(moving(b"f", b"g") + moving(b"g", b"f"), {"f": b"1", "g": b"2"}) == {
        "f": File(b"2"),
        "g": File(b"1"),
    }


def test_a_series_edits_a_file_and_then_renames_it():
    assert patched(HEAD + EDIT + moving(b"f", b"g"), {"f": ABC}) == {"g": File(b"a\nB\nc\n")}


def test_a_binary_delta_needs_the_content_that_it_was_made_for():
    content = bytes(number * 7 % 251 for number in range(70_000))
    after = {"f": File(content[:69_000] + b"new")}
    patch = git_diff({"f": File(content)}, after, "--binary")
    assert b"\ndelta " in patch and patched(patch, {"f": content}) == after
    with pytest.raises(PatchError, match="other content"):
        patched(patch, {"f": content[::-1]})


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        (HEAD + b"@@ -1,3 +1,3 @@\n a\n-B\n+b\n c\n", "f: hunk 1 does not match the file at line 1"),
        (HEAD + b"@@ -1,3 +1,3 @@\n other\n-b\n+B\n c\n", "does not match"),
        (b"--- a/twice\n+++ b/twice\n@@ -9 +9 @@\n-x\n+X\n", "fits at both line 1 and 3"),
        (HEAD + b"@@ -1,3 +1,3 @@\n-a\n+A\nb\n-c\n+C\n", "line 7 looks like a change"),
        (HEAD + b"@@ -1,3 +1,3 @@\n-a\n+A\nb\n-    c\n", "line 7 looks like a change"),
        (HEAD + EDIT + EDIT, "two hunks change the same lines"),
        (HEAD + b"@@ -1 +1,2 @@\n a\n+x\n" * 2, "two hunks change the same lines"),
        (EDIT, "cut off from any file's header"),
        (b"I could not fix it.", "holds no diff"),
        (b"*** Begin Patch\n*** Update File: f\n@@\n-a\n", "not a unified diff"),
        ((HEAD + EDIT).replace(b"\n", b"\\n"), "escaped twice"),
        (b"--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", "not all of its lines"),
        (b"--- a/nope\n+++ b/nope\n" + EDIT, "nope: no such file"),
        (adding(b"f"), "already exists"),
        (moving(b"f", b"twice"), "already exists"),
        (adding(b"../x"), "outside the tree"),
        (b"--- /dev/null\n+++ /etc/x\n@@ -0,0 +1 @@\n+x\n", "outside the tree"),
        (moving(b"f", b"d/../../x"), "outside the tree"),
        (moving(b"/etc/passwd", b"x", b"copy"), "outside the tree"),
        (adding(b".git/hooks/x"), "into .git"),
        (adding(b"d/.GIT/config"), "into .git"),
        (adding(b"link/x"), "through link, which is a link"),
        (adding(b"new", b"120000") + adding(b"new/x"), "through new, which is a link"),
        (adding(b"f/x"), "through f, which is a file"),
        (adding(b"d", b"120000"), "but it is a folder"),
        (adding(b"x" * 300), "too long"),
    ],
)
def test_a_patch_is_never_reversed_guessed_at_or_let_out_of_the_tree(patch, message):
    with pytest.raises(PatchError, match=message):
        patched(patch, {"f": ABC, "twice": b"x\ny\nx\n", "d/g": b"", "link": File(b"/tmp", "link")})


def unpacking(method, size, data):
    packed = zlib.compress(data)
    line = bytes([64 + len(packed)]) + base64.b85encode(packed, pad=True)
    return b"diff --git a/f b/f\nGIT binary patch\n%s %d\n%s\n" % (method, size, line)


@pytest.mark.parametrize(
    "make",
    [
        lambda: b"x" * (limits.MAX_PATCH_BYTES + 1),
        lambda: HEAD + b"+\n" * limits.MAX_PATCH_LINES,
        lambda: HEAD + b"@@\n" * (limits.MAX_HUNKS + 1),
        lambda: b"diff --git a/f b/f\n" * (limits.MAX_FILES + 1),
        lambda: b"".join(moving(b"f", b"%d" % n, b"copy") for n in range(300)),
        lambda: unpacking(b"literal", 2**40, b""),
        lambda: unpacking(b"delta", 7, b"\0\xff\xff\xff\xff\xff\x7f"),
    ],
)
def test_a_patch_past_a_limit_is_refused(make):
    with pytest.raises(PatchError, match="over the limit"):
        patched(make(), {"f": bytes(2**20)})
