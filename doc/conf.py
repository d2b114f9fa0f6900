"""Sphinx settings."""

import skcrowd

project = "skcrowd"
copyright = "2026, the skcrowd developers"
release = skcrowd.__version__

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
templates_path = ["_templates"]
exclude_patterns = ["_build", "_templates", "examples"]
default_role = "literal"
html_theme = "furo"

autodoc_default_options = {"members": True, "inherited-members": True}
autodoc_typehints = "none"
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "examples",
    "gallery_dirs": "auto_examples",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
}


def skip_inherited_from_sklearn(app, what, name, obj, skip, options):
    """Their links into scikit-learn's manual would need the network."""
    return skip or (getattr(obj, "__module__", None) or "").startswith("sklearn")


def setup(app):
    app.connect("autodoc-skip-member", skip_inherited_from_sklearn)
