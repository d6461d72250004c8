"""What a project with C, C++ or Cython needs beyond the rest."""

import re
from collections.abc import Collection
from datetime import date

from swe_eval.trees import Tree, text_of
from swe_eval_envs.recipe import CACHE, PREFIX

SOURCES = r".*\.(c|cc|cpp|cxx|h|hh|hpp|hxx|inc|pyx|pxd|pxi)(\.(in|tp|src|templ))?|(.*/)?(meson\.build|CMakeLists\.txt)"
"""Paths whose change calls for a rebuild."""

# Under the compilers' own names, because distutils takes only the first word of a command.
CACHED_COMPILERS = (
    f"mkdir -p /tmp/cached; for name in gcc g++; do ln -sf {PREFIX}/bin/ccache /tmp/cached/$name; done"
)
COMPILER_VARIABLES = " ".join(
    [
        "CC=gcc CXX=g++ PATH=/tmp/cached:$PATH",
        # Older builds of Python would otherwise link against the host's C library.
        "LDSHARED='gcc -pthread -shared' LDCXXSHARED='g++ -pthread -shared'",
        # Tests are short and builds are long, so nothing is optimised.
        "CFLAGS='-O0 -g0 -w' CXXFLAGS='-O0 -g0 -w'",
        f"CPATH={PREFIX}/include LIBRARY_PATH={PREFIX}/lib LD_RUN_PATH={PREFIX}/lib",
        f"CCACHE_DIR={CACHE}/ccache CCACHE_MAXSIZE=1G",
        "CCACHE_SLOPPINESS=include_file_mtime,include_file_ctime,time_macros",
    ]
)

_BUILDS_EXTENSIONS = re.compile(
    r"ext_modules|ext-modules|Extension\b|cythonize|build_ext|numpy\.distutils|_helpers\b|mesonpy|scikit.build"
)
_LAST_DAY_OF_OLD_COMPILERS = date(2024, 6, 30)
"""Compilers of later years refuse C that was accepted until then."""


def is_compiled(tree: Tree) -> bool:
    packaging = "\n".join(text_of(tree, path) for path in ("setup.py", "pyproject.toml"))
    return bool(_BUILDS_EXTENSIONS.search(packaging)) and touches_sources(tree.paths)


def touches_sources(paths: Collection[str]) -> bool:
    return any(map(re.compile(SOURCES).fullmatch, paths))


def compilers(day: date, platform: str) -> list[str]:
    version = 10 if day <= _LAST_DAY_OF_OLD_COMPILERS else 13
    return [
        f"gcc={version}",
        f"gxx={version}",
        "binutils",
        f"sysroot_{platform}=2.17",
        "libxcrypt",
        "ccache",
        "make",
        "pkg-config",
    ]


def implied_tools(tree: Tree) -> list[str]:
    """What a build uses without declaring it, as was usual before pyproject.toml."""
    packaging = (text_of(tree, "setup.py") + text_of(tree, "pyproject.toml")).lower()
    tools = ["cython"] if any(path.endswith(".pyx") for path in tree.paths) else []
    tools += [name for name in ("numpy", "scipy") if name in text_of(tree, "setup.py")]
    tools += ["jinja2"] if any(path.endswith(".templ") for path in tree.paths) else []
    tools += ["ninja"] if re.search("mesonpy|scikit.build", packaging) else []
    return tools + (["cmake"] if re.search("scikit.build", packaging) else [])
