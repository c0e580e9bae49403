"""Run the manual's examples. `python -m tests.documentation` rewrites the output that it shows."""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from rich.text import Text

from tests.synthetic_data import GENES, make_synthetic_domains, make_synthetic_labels

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "benchmarks" / "README.md"])
TERMINAL_WIDTH = 100

SCREENSHOTS = {
    # File name: the command, the viewport's height, and the text of a table row to select.
    "report.png": (
        "predict examples/variants.csv --structure examples/4ZHL.cif.gz",
        1060,
        "C209S",
    ),
    "scan.png": ("scan PLAU --structure examples/4ZHL.cif.gz", 660, None),
}


def compile_block_pattern(language):
    return re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)


def find_code_blocks(language, pages=PAGES):
    pattern = compile_block_pattern(language)
    return [block for page in pages for block in pattern.findall(page.read_text("utf-8"))]


def create_example_files(directory):
    """Put the files that the manual's commands name in `directory`."""
    shutil.copytree(ROOT / "examples", directory / "examples")
    (directory / "domains.fa").write_text(make_synthetic_domains())
    make_synthetic_labels(GENES[:2]).write_csv(directory / "labels.csv")


def run_in_terminal(command, directory):
    """Run a shell `command` in `directory` on a pseudo-terminal, and return what it printed."""
    definition = f'foldsense() {{ {shlex.quote(sys.executable)} -m foldsense "$@"; }}'
    environment = os.environ | {"COLUMNS": str(TERMINAL_WIDTH), "TERM": "xterm", "NO_COLOR": "1"}
    controller, terminal = os.openpty()
    with tempfile.TemporaryFile() as stderr:  # Not a terminal, so it gets no progress bars.
        process = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", f"{definition}; {command}"],
            cwd=directory,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=terminal,
            stderr=stderr,
        )
        os.close(terminal)
        chunks = []
        with suppress(OSError):  # Linux reports the end of a terminal's output as an error.
            while chunk := os.read(controller, 65536):
                chunks.append(chunk)
        os.close(controller)
        exit_code = process.wait()
        stderr.seek(0)
        assert exit_code == 0, f"{command}\n{stderr.read().decode()}"
    output = Text.from_ansi(b"".join(chunks).decode().replace("\r\n", "\n")).plain
    return "".join(f"{line.rstrip()}\n" for line in output.rstrip().splitlines())


def render_console_block(block, directory):
    """Return the `$` commands of `block`, each followed by its current standard output."""
    commands = re.findall(r"^\$ ((?:.*\\\n)*.*)", block, re.MULTILINE)
    return "".join(f"$ {command}\n{run_in_terminal(command, directory)}" for command in commands)


def update_console_blocks(page, directory):
    text = page.read_text("utf-8")
    updated_text = compile_block_pattern("console").sub(
        lambda match: f"```console\n{render_console_block(match[1], directory)}```", text
    )
    if updated_text != text:
        page.write_text(updated_text, "utf-8")


def update_screenshots(directory):
    from playwright.sync_api import sync_playwright

    from tests.report.conftest import launch_chromium

    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for file_name, (command, height, row_text) in SCREENSHOTS.items():
            run_in_terminal(f"foldsense {command} --report report.html", directory)
            page = browser.new_page(viewport={"width": 1280, "height": height})
            page.goto((directory / "report.html").as_uri())
            if row_text:
                page.locator("#table tbody tr", has_text=row_text).click()
            page.screenshot(path=ROOT / "docs" / "images" / file_name)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, default=PAGES)
    parser.add_argument("--screenshots", action="store_true", help="also retake the screenshots")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        # As in the tests, the data directory has only these weights, which keeps outputs equal.
        os.environ["FOLDSENSE_HOME"] = f"{name}/home"
        run_in_terminal("foldsense data download weights-fast", Path(name))
        os.environ["FOLDSENSE_OFFLINE"] = "1"
        create_example_files(Path(name))
        for page in arguments.pages:
            update_console_blocks(page, Path(name))
        if arguments.screenshots:
            update_screenshots(Path(name))


if __name__ == "__main__":
    main()
