"""Blocks of text, tables and figures as HTML, Markdown and terminal output."""
