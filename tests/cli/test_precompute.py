import errno
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

import foldsense
from foldsense.api.data import clear_cache
from foldsense.datasets.reference import load_reference
from foldsense.errors import StorageError, UsageError
from foldsense.esm.engine import Engine
from foldsense.storage.cache import get_cache_directory

_SHORT_SEQUENCES = dict.fromkeys(s for s in load_reference().get_sequences() if 60 <= len(s) <= 90)
PANEL = {f"design{n}": sequence[::-1] for n, sequence in enumerate(list(_SHORT_SEQUENCES)[:60])}
"""The sequences are reversed, so that the atlas does not have them."""
VARIANTS = [f"{name}:{PANEL[name][9]}10W" for name in ("design0", "design59")]


@pytest.fixture
def panel_path(tmp_path):
    (tmp_path / "panel.fa").write_text("".join(f">{n}\n{s}\n" for n, s in PANEL.items()))
    return tmp_path / "panel.fa"


@pytest.fixture
def precompute_command(panel_path):
    return [sys.executable, "-m", "foldsense", "precompute", panel_path]


def read_entries():
    return {
        path.name: path.read_bytes() for path in get_cache_directory().glob("residues*/*/[!.]*")
    }


def wait_for_entries(count, process):
    while len(read_entries()) < count:
        assert process.poll() is None
        time.sleep(0.01)


@contextmanager
def start_process(*command):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def expected_entries(fresh_home):
    """The entries that one uninterrupted process caches. The cache is then empty again."""
    assert foldsense.precompute(PANEL).computed == len(PANEL)
    entries = read_entries()
    clear_cache()
    return entries


def test_a_precomputed_panel_gives_a_cold_runs_output_and_runs_no_model(
    fresh_home, cli, tmp_path, panel_path
):
    cold = foldsense.predict(VARIANTS, sequence=PANEL)
    clear_cache()
    names_path = tmp_path / "panel.txt"
    names_path.write_text("\ufeff# genes\r\ndesign0, design59, ins\r\nNOSUCHGENE\r\n", "utf-8")
    process = cli("precompute", names_path, "--sequence", panel_path)
    assert "3 proteins need 2 tiles outside the atlas, 2 of them new; 1 left out" in process.stderr
    (fresh_home / "weights").unlink()
    assert foldsense.predict(VARIANTS, sequence=PANEL).equals(cold)
    assert not (fresh_home / "weights").exists()


def test_a_kill_and_a_damaged_entry_cost_only_what_was_not_finished(
    expected_entries, precompute_command
):
    with start_process(*precompute_command, "--threads", "1") as process:
        wait_for_entries(5, process)
    finished_count = len(read_entries())
    next(get_cache_directory().glob("residues*/*/[!.]*")).write_bytes(b"damaged")
    assert foldsense.precompute(PANEL).computed == len(PANEL) - finished_count + 1
    assert read_entries() == expected_entries


def test_a_full_disk_keeps_what_was_finished_and_gives_no_wrong_score(
    expected_entries, monkeypatch
):
    write = Path.write_bytes

    def write_until_full(path, content):
        if len(read_entries()) < 5:
            return write(path, content)
        write(path, content[:100])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_until_full)
        with pytest.raises(StorageError, match="No space left"):
            foldsense.precompute(PANEL)
        when_full = foldsense.predict(VARIANTS[1], sequence=PANEL)
    assert len(list(get_cache_directory().glob("residues*/*/*"))) == 5
    assert read_entries().items() < expected_entries.items()
    assert foldsense.predict(VARIANTS[1], sequence=PANEL).equals(when_full)


def test_two_workers_give_one_process_cache_even_when_one_is_killed(
    expected_entries, precompute_command
):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
    address, dask = f"tcp://127.0.0.1:{port}", (sys.executable, "-m", "dask")
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    with ExitStack() as stack:
        stack.enter_context(start_process(*dask, "scheduler", "--port", port, *local))
        command = (*dask, "worker", address, "--no-nanny", "--nthreads", "1", *local)
        workers = [stack.enter_context(start_process(*command)) for _ in range(2)]
        process = stack.enter_context(start_process(*precompute_command, "--scheduler", address))
        wait_for_entries(15, process)
        workers[0].kill()
        assert process.wait(120) == 0
    assert read_entries() == expected_entries


def test_a_proteome_that_the_cache_would_not_hold_is_refused(fresh_home, monkeypatch):
    monkeypatch.setenv("FOLDSENSE_CACHE_GB", "1")
    with pytest.raises(UsageError, match=r"need [\d.]+ GB"):
        foldsense.precompute(model="accurate")


def test_a_precomputed_sequence_needs_no_forward_pass_for_its_domains(fresh_home, monkeypatch):
    letters = load_reference().get_protein("P12931").sequence[::-1][:150]
    foldsense.precompute({"design": letters})
    monkeypatch.setattr(Engine, "map", lambda *_, **__: pytest.fail("ESM-2 ran"))
    assert foldsense.scan({"design": letters})["score"].count() == 150 * 19
