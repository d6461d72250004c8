"""JavaScript, with TypeScript, as one of the languages that environments are built for."""

from swe_eval.runners.javascript_files import is_javascript
from swe_eval_envs.project import Project
from swe_eval_envs.protocols import Candidates, Site
from swe_eval_envs.recipe import Lock, Recipe


class JavaScript:
    def claim(self, project: Project) -> int:
        return 100 * is_javascript(project.task, project.tree)

    def candidates(self, site: Site) -> Candidates:
        from swe_eval_envs.javascript.candidates import JavaScriptCandidates

        return JavaScriptCandidates(site)

    def recipe(self, lock: Lock) -> Recipe:
        from swe_eval_envs.javascript.recipes import recipe_for

        return recipe_for(lock)
