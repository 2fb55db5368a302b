"""How a result shows itself in Jupyter."""

from html import escape

from dyadecode.evaluate.result import Result
from dyadecode.report import drawing, wording


def fragment(result: Result) -> str:
    """Return the conclusion, the table and the main figure as HTML."""
    frame = result.to_frame().dropna(axis="columns", how="all")
    table = frame.to_html(index=False, na_rep="", float_format="{:.4g}".format, border=0)
    figure = next(iter(drawing.draw(result).values()))
    image = drawing.data_uri(drawing.render(figure, "svg"), "image/svg+xml")
    heading = escape(wording.title(result.analysis))
    lines = [f"<p>{escape(line)}</p>" for line in (result.conclusion, *result.notes) if line]
    # The classes stop Jupyter from typesetting users' text as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><h4>{heading}</h4>{"".join(lines)}{table}'
        f'<img alt="{heading}" style="max-width: 100%" src="{image}"></div>'
    )
