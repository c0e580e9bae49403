"""The manual's examples run, and print what the manual shows."""

import re
import shlex

import pytest

import foldsense
from tests.documentation import (
    PAGES,
    ROOT,
    create_example_files,
    find_code_blocks,
    render_console_block,
)

DECIMAL = re.compile(r"-?\b\d\.\d+")
SCORE_TOLERANCE = 0.02
"""For sequences outside the atlas: ESM-2's 8-bit arithmetic differs between processors."""


def format_test_id(block):
    return block[:50]


@pytest.fixture
def example_directory(tmp_path, monkeypatch):
    create_example_files(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def assert_outputs_exist(commands, directory):
    for name in re.findall(r"(?:-o|--report|--plot) (\S+)", commands):
        assert (directory / name).stat().st_size


@pytest.mark.needs("bash")
@pytest.mark.skipif("sys.platform == 'win32'", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("block", find_code_blocks("console"), ids=format_test_id)
def test_commands_print_the_shown_output(example_directory, block):
    actual = render_console_block(block, example_directory)
    assert DECIMAL.sub("#", actual).split() == DECIMAL.sub("#", block).split()
    actual_numbers, shown_numbers = (list(map(float, DECIMAL.findall(t))) for t in (actual, block))
    assert actual_numbers == pytest.approx(shown_numbers, abs=SCORE_TOLERANCE)
    assert_outputs_exist(
        "\n".join(re.findall(r"^\$ foldsense .*", block, re.MULTILINE)), example_directory
    )


@pytest.mark.parametrize(
    "block",
    [block for block in find_code_blocks("bash") if "foldsense " in block],
    ids=format_test_id,
)
def test_commands_run_and_write_their_outputs(cli, example_directory, block):
    for command in re.findall(r"(?:^|&& )foldsense (.*)", block.replace("\\\n", ""), re.MULTILINE):
        arguments = shlex.split(command, comments=True)
        # The tests have the weights of `fast` only.
        has_default_model = "--model" not in arguments and arguments[0] != "data"
        process = cli(*arguments, *(["--model", "fast"] if has_default_model else []))
        assert process.returncode == 0, process.stderr
        assert_outputs_exist(command, example_directory)


def test_python_examples_run(example_directory, capsys):
    for block in find_code_blocks("python"):
        exec(block, {})
    assert "R175H" in capsys.readouterr().out


def test_the_python_reference_lists_every_public_name():
    text = (ROOT / "docs" / "python.md").read_text("utf-8")
    listed_names = re.findall(r"^::: foldsense\.(\w+)", text, re.MULTILINE)
    assert {*listed_names, "__version__"} == set(foldsense.__all__)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_each_link_has_its_target(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w-]", "", text.lower().replace(" ", "-")) for text in headings]
            assert anchor in slugs, f"{name}#{anchor}"
