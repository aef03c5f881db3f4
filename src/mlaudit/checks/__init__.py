"""Findings: reasons to doubt the numbers of an audit."""
