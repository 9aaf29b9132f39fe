"""Options that several commands share."""

from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The text encoding, if it is not recognised rightly."),
]
