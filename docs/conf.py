project = "sklearn-astrochem"
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc"]
html_theme = "furo"
myst_heading_anchors = 3
default_role = "code"
autodoc_typehints = "none"
autodoc_default_options = {
    "members": True,
    # scikit-learn's own methods, whose docstrings link into its manual.
    "exclude-members": "get_metadata_routing, set_output, set_fit_request, set_predict_request, set_score_request, "
    "set_split_request, get_params, set_params",
}
numpydoc_show_class_members = False
