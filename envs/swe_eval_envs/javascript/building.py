"""Whether a project's tests need it built, and by which of its scripts."""

import posixpath
import re
import shlex
from itertools import islice

from swe_eval.runners.javascript_files import EXTENSIONS, looks_like_tests, manifest_of, strings_in
from swe_eval.runners.javascript_scripts import calls_of_script
from swe_eval.trees import Tree, folders_of, text_of

_BUILDS = re.compile(r"(build|compile|bundle|transpile)([:-](?!.*(doc|site|watch|man)).*)?")
_USUAL = ("build", "compile", "prepare", "prepack", "prepublishOnly", "prepublish")
_COMPILERS = ("tsc", "babel", "rollup", "tsup", "esbuild", "webpack", "tshy", "swc")
_IMPORT = re.compile(
    r"""(?m)^(?:import\b[^'"\n]*|\}\s*from\s*|(?:const|let|var)\s.*=\s*require\()['"](\.[^'"]*)['"]"""
)
_FILES_SAMPLED = 30


def build_command(tree: Tree, program: str) -> str:
    """What `npm test` builds, or else the project's usual build. Empty if there is neither."""
    scripts = strings_in(manifest_of(tree), "scripts")
    names = (
        _built_by_npm_test(tree)
        or [name for name in _USUAL if name in scripts and "husky" not in scripts[name]][:1]
    )
    return "\n".join(
        name if name.startswith("npx ") else f"{program} run {shlex.quote(name)}" for name in names
    )


def why_needed(tree: Tree) -> str:
    """The sign that tests run built files; empty if there is none."""
    folders = {folder for path in tree.paths for folder in folders_of(path)}
    main = posixpath.normpath(str(manifest_of(tree).get("main", "index")))
    for path in islice(sorted(filter(looks_like_tests, tree.paths)), _FILES_SAMPLED):
        for name in _IMPORT.findall(text_of(tree, path)):
            whole = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
            whole = main if whole == "." else whole
            stem = re.sub(r"\.[cm]?jsx?$", "", whole)
            sources = {whole, *(stem + end for end in (*EXTENSIONS, ".json"))}
            if whole not in folders and not any(source in tree.paths for source in sources):
                return f"{path} imports {name}, which the tree lacks"
    return "`npm test` builds first" if _built_by_npm_test(tree) else ""


def patch_command(tree: Tree) -> str:
    """Projects that patch their packages do so in a script of their own, which the install leaves out."""
    calls = [call for name in ("postinstall", "prepare") for call in calls_of_script(tree, name)]
    return "patch-package" if any("patch-package" in call.words for call in calls) else ""


def _built_by_npm_test(tree: Tree) -> list[str]:
    names = []
    for call in calls_of_script(tree, "test"):
        script = next(filter(_BUILDS.fullmatch, call.scripts), None)
        compiles = call.words[0] in _COMPILERS and call.scripts[-1:] in (("test",), ("pretest",))
        if script and not call.folder:
            names.append(script)
        elif compiles and not call.folder and "--noEmit" not in call.words:
            names.append(f"npx {shlex.join(call.words)}")
    return list(dict.fromkeys(names))
