"""Runs the command line inside the test's process."""

import io
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

import pytest

from mdm_platform.cli.app import main


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str


def mdm(*arguments):
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stopped:
        main([str(argument) for argument in arguments])
    return Result(stopped.value.code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
