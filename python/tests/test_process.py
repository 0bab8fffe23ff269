"""The GIL, Ctrl-C and forks."""

import multiprocessing
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import pointbench

# Each takes far longer than the test waits.
LONG_CALLS = {
    "features": "pointbench.features(np.random.rand(3_000_000, 3), 10, 1000)",
    "label": "pointbench.label(np.random.rand(3000, 3) * 9, [0, 1], ['a', 'b'], method='./slow.py')",
    "run": "pointbench.run(methods='slow.py', scene_points=10_000)",
}
SLOW = "import time\ndef segment(task):\n    print('started', flush=True)\n    time.sleep(600)"


def interrupt(words: list[str], after: str) -> tuple[int, str]:
    Path("slow.py").write_text(SLOW)
    with subprocess.Popen(
        [sys.executable, *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        # A test that runs in the background has inherited that Ctrl-C is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert any(after in line for line in process.stdout or ())
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            # The pipe closes only when every child process has ended too.
            output = process.communicate(timeout=10)[0]
        finally:
            process.kill()
    return process.returncode, output


@pytest.mark.parametrize("call", LONG_CALLS)
def test_ctrl_c_raises_keyboard_interrupt(call: str) -> None:
    code = f"""
import numpy as np, pointbench
print('calling', flush=True)
try:
    {LONG_CALLS[call]}
except KeyboardInterrupt:
    print('interrupted', pointbench.neighbours(np.eye(3), 1)[0].tolist())
"""
    status, output = interrupt(["-c", code], "calling" if call == "features" else "started")
    assert status == 0 and "interrupted [[0], [1], [2]]" in output and "panicked" not in output, output


def test_ctrl_c_ends_the_command(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("POINTBENCH_PYTHON", sys.executable)
    status, output = interrupt(["-m", "pointbench", "run", "--method", "slow.py", "--set", "scene_points=10000"], "started")
    assert status == -signal.SIGINT and "Traceback" not in output


def test_the_command_has_its_exit_statuses() -> None:
    for arguments, status in [("--version", 0), ("run absent.toml", 1), ("--nonsense", 2)]:
        done = subprocess.run([sys.executable, "-m", "pointbench", *arguments.split()], capture_output=True, text=True)
        assert done.returncode == status and "Traceback" not in done.stderr
        assert status or done.stdout == f"pointbench {pointbench.__version__}\n"


def test_python_goes_on_during_a_call() -> None:
    # With the GIL held, this thread could not run until the file had been written.
    Path("waits.py").write_text(
        "import os, time\ndef segment(task):\n    open('started', 'w')\n"
        "    while not os.path.exists('go'):\n        time.sleep(0.01)\n    return [0] * 3"
    )
    with ThreadPoolExecutor() as pool:
        call = pool.submit(pointbench.label, np.eye(3), [0], ["a"], method="waits.py", timeout=60)
        while not Path("started").exists() and not call.done():
            time.sleep(0.01)
        Path("go").touch()
        assert call.result().labels.tolist() == ["a"] * 3


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_can_call_too(yard: Any) -> None:
    expected = pointbench.features(yard[0])
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(pointbench.features, [yard[0]]).get(60), expected)
