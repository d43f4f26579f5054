"""Sphinx's settings for the API reference, which `make docs` builds from the docstrings."""

from fastncd import __version__

project = "fastncd"
release = __version__
extensions = ["sphinx.ext.autodoc", "sphinx.ext.napoleon"]

# The docstrings put the names of arguments and attributes in single backticks.
default_role = "code"
# These methods serve scikit-learn's tools or fastncd's own modules, and are left out.
_LEFT_OUT = """
    get_params set_params get_metadata_routing set_fit_request set_partial_fit_request
    set_score_request check_fitted saved_state restore_state ballots count_votes
    corpus_ set_output takes_several_labels leads in_words series design listing
"""
autodoc_default_options = {"members": True, "exclude-members": ",".join(_LEFT_OUT.split())}
autodoc_member_order = "bysource"
# The docstrings give each type in words.
autodoc_typehints = "none"
napoleon_google_docstring = False
# These three keep an entry such as "wins, losses : int" whole, and the underscore of "classes_".
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False
strip_signature_backslash = True
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_show_copyright = False
html_show_sourcelink = False
html_theme_options = {"page_width": "1100px"}
