import os
import runpy
import sys
from pathlib import Path
from typing import Annotated

import typer

from frugal_core.anchors.presets import load_preset
from frugal_core.anchors.strategies import resolve
from frugal_core.common.errors import FrugalError
from frugal_core.common.paths import APP


def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to serve it on.")] = 8501,
    host: Annotated[str, typer.Option(help="The address to listen on; 0.0.0.0 is every network.")] = "localhost",
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Visitors can explore and tune, and nothing more.")
    ] = False,
    browser: Annotated[bool, typer.Option(help="Open a browser.")] = True,
    strategy: Annotated[list[Path] | None, typer.Option(help="Your own FILE.py, to offer beside ours.")] = None,
    preset: Annotated[str | None, typer.Option(help="Saved settings to open with.")] = None,
) -> None:
    """Open the app."""
    if read_only:
        os.environ["FRUGAL_READ_ONLY"] = "1"
    elif host not in ("localhost", "127.0.0.1", "::1"):
        raise FrugalError(f"On {host}, any visitor could read your files and spend your key. Add --read-only.")
    if strategy:
        os.environ["FRUGAL_STRATEGIES"] = os.pathsep.join(str(file) for file in strategy if resolve(str(file)).file)
    if preset:
        load_preset(preset)  # A mistake should fail here, not in the browser.
        os.environ["FRUGAL_PRESET"] = preset
    # Streamlit reads the theme and the privacy settings from .streamlit beside app.py.
    flags = [f"--server.port={port}", f"--server.address={host}", *([] if browser else ["--server.headless=true"])]
    # In this process, as `python -m streamlit` would run it, so that Ctrl-C and the exit status work on every system.
    sys.argv = ["streamlit", "run", str(APP / "app.py"), *flags]
    runpy.run_module("streamlit", run_name="__main__")
