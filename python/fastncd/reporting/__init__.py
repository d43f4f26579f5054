"""Showing results. A result describes itself once, as `elements`, which `terminal` draws as text
and `browser` as a page or a notebook's cell. Both keep users' text as text.
"""
