"""Whether a table has groups at all, and whether those of its chosen partition are clearly apart."""

from rowkin.selection.structure.judgement import Structure, judge_structure

__all__ = ["Structure", "judge_structure"]
