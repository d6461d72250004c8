"""Python as one of the languages that environments are built for."""

from swe_eval_envs.project import Project
from swe_eval_envs.protocols import Candidates, Site
from swe_eval_envs.python import recipes
from swe_eval_envs.recipe import Lock, Recipe


class Python:
    def claim(self, project: Project) -> int:
        """The share of the project's files that are Python, in percent."""
        paths = project.tree.paths
        return -(-100 * sum(path.endswith(".py") for path in paths) // max(1, len(paths)))

    def candidates(self, site: Site) -> Candidates:
        from swe_eval_envs.python.candidates import PythonCandidates

        return PythonCandidates(site)

    def recipe(self, lock: Lock) -> Recipe:
        return recipes.recipe_for(lock)
