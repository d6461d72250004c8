import pytest
from non_fixes import NON_FIXES, patch_for


@pytest.mark.parametrize("non_fix", NON_FIXES, ids=lambda each: f"{each.suite}: {each.name}")
def test_a_non_fix_is_unresolved_and_says_why(any_evaluator, suite, non_fix):
    repo, task = suite(non_fix.suite)
    verdict = any_evaluator.grade(task, patch_for(repo, non_fix.edits))
    assert (verdict.outcome, verdict.reason) == ("unresolved", non_fix.reason), verdict.detail
    assert non_fix.words in verdict.detail
