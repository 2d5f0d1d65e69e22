"""One file per method. A method of your own can import all that it needs from here."""

from polygraft.methods.base import Method
from polygraft.methods.job import Job
from polygraft.training.stage import Stage, Term

__all__ = ["Job", "Method", "Stage", "Term"]
