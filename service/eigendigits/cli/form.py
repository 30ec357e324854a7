"""eigendigits form"""

import os
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from eigendigits.cli.output import complain, say
from eigendigits.errors import BadValueError
from eigendigits.outputs import check_output, local_path, write_output

app = typer.Typer(help="Make a form file, for read --form.", no_args_is_help=True)


@app.command()
def new(
    picture: Annotated[
        Path, Argument(metavar="PICTURE", help="A blank form or a filled copy; a picture or a PDF.")
    ],
    output: Annotated[Path | None, Option(metavar="FILE.toml", help="[default: print it]")] = None,
) -> None:
    """Propose a form file, with the boxes, grids and tick boxes that are found."""
    from eigendigits.reading.forms.file import read_templates
    from eigendigits.reading.forms.propose import propose
    from eigendigits.sheets.form_making import form_text

    if output:
        check_output(output, "toml", [picture])
        if output.is_file():
            raise BadValueError(f"{output} exists, and may have your changes; name another file")
    pages = list(map(propose, read_templates(local_path(picture))))
    folder = output.parent if output else Path()
    text = form_text(Path(os.path.relpath(picture.resolve(), folder.resolve())).as_posix(), pages)
    if not output:
        return typer.echo(text, nl=False)
    write_output(output, text)
    count = sum(map(len, pages))
    say(f"Wrote {count} field{'s' * (count != 1)} to {output}. Name them there, and see them with:")
    return say(f"eigendigits form show {output}")


@app.command()
def show(
    form: Annotated[Path, Argument(metavar="FILE.toml", help="The form file.")],
    picture: Annotated[
        Path | None, Argument(metavar="[PICTURE]", help="A scan or photo, to align to the form.")
    ] = None,
    output: Annotated[
        Path | None, Option(metavar="FILE.png", help="[default: FILE.fields.png]")
    ] = None,
) -> None:
    """Draw a form's fields on its picture, or on a page."""
    from eigendigits.encoding import to_file
    from eigendigits.reading.forms.store import files_of, open_form
    from eigendigits.sheets.form_making import draw_form

    output = output or Path(f"{form.stem}.fields.png")
    check_output(output, "png", [*files_of(form), *filter(None, [picture])])
    opened = open_form(form)
    for name, zone in opened.zones.items():
        if zone.cells.doubt:
            complain(
                "warning", f"field {name}: {zone.cells.doubt}, so its region is divided evenly"
            )
    write_output(output, to_file(draw_form(opened, picture)))
    say(f"Wrote {output}.")
