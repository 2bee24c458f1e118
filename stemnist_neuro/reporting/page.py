"""Self-contained HTML pages from the templates beside this file. All text is escaped."""

from typing import Any

import jinja2

from stemnist_neuro.files import PathLike, new_file
from stemnist_neuro.reporting.figures import as_data_url


def write_page(template: str, path: PathLike, *, overwrite: bool = False, **context: Any) -> None:
    """Fill in a template. It may use the filters ``png`` on a figure, ``percent`` and ``whole``."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(png=as_data_url, percent="{:.2%}".format, whole="{:,.0f}".format)
    page = environment.get_template(template).render(context)
    with new_file(path, overwrite=overwrite) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")
