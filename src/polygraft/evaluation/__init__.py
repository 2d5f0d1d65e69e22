"""Scores, and how sure one can be of a change in them."""

from polygraft.evaluation.comparing import compare, group_of
from polygraft.evaluation.decoding import hypotheses
from polygraft.evaluation.scores import bleu, check_scorable, score

__all__ = ["bleu", "check_scorable", "compare", "group_of", "hypotheses", "score"]
