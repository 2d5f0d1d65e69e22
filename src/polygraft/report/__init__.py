"""A run's stored results, for people: a page, a model card and a summary for the terminal."""

from polygraft.report.card import render_card
from polygraft.report.page import render_page
from polygraft.report.text import summary

__all__ = ["render_card", "render_page", "summary"]
