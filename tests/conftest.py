import os
import subprocess
import sys
import textwrap
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from benchmarks.offline import fill_tiktoken_cache
from tokenbudget import get_tokenizer

from . import provider, zoo

pytest.register_assert_rewrite("tests.builders")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Hypothesis also draws constants from whichever of our modules are imported so far, so a test's
# examples would depend on the tests that ran before it. It has no setting for that.
providers.is_local_module_file = lambda path: False

for variable in ("TOKENBUDGET_ENGINE", "TOKENBUDGET_THREADS", "NO_COLOR", "FORCE_COLOR"):
    os.environ.pop(variable, None)


# `--quick` leaves out the files that start processes, servers or browsers, or load large models.
SLOW_FILES = """agents catalogue claude cli compare concurrency cost data_sets docs documents exact
    files fit_command generate guard guard_proofs integrations loading local_server model ollama
    document_values gguf guard_sharing pack recall saved_data sdks simulation train ui""".split()


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="one tokenizer, and no slow files")


def pytest_ignore_collect(collection_path, config):
    is_slow = collection_path.stem.removeprefix("test_") in SLOW_FILES
    return True if is_slow and config.getoption("--quick") else None


def _tokenizer_of(item):
    name = item.callspec.params.get("name") if hasattr(item, "callspec") else ""
    return name if name in zoo.EVERY else ""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Run each tokenizer's tests together, on one worker. All at once, they would fill many GB."""
    if config.getoption("--quick"):
        items[:] = [item for item in items if _tokenizer_of(item) in ("", "cl100k_base")]
    items.sort(key=_tokenizer_of)
    for item in filter(_tokenizer_of, items):
        item.add_marker(pytest.mark.xdist_group(_tokenizer_of(item)))


def pytest_runtest_teardown(item, nextitem):
    if _tokenizer_of(item) != _tokenizer_of(nextitem):
        zoo.unload()


@pytest.fixture(scope="session", autouse=True)
def _tiktoken_cache(tmp_path_factory):
    fill_tiktoken_cache(tmp_path_factory.mktemp("tiktoken"))


@pytest.fixture(params=["auto", "reference"])
def engine(request):
    return request.param


@pytest.fixture
def tok():
    return get_tokenizer()


@pytest.fixture
def cli(tmp_path):
    """Runs the command line in `tmp_path`, under an ASCII locale. No run may end in a traceback."""

    def run(*args, stdin=b"", status=0, **environment):
        locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
        done = subprocess.run(
            [sys.executable, "-m", "tokenbudget", *map(str, args)],
            input=stdin,
            capture_output=True,
            timeout=300,
            cwd=tmp_path,
            env=os.environ | locale | environment,
        )
        out, err = done.stdout.decode(), done.stderr.decode()
        assert done.returncode == status, err
        assert "Traceback" not in err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture
def python(tmp_path):
    """Runs a program in a new interpreter, and returns what it prints."""

    def run(program, **environment):
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(program)],
            capture_output=True,
            text=True,
            timeout=300,
            cwd=tmp_path,
            env=os.environ | environment,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture
def server():
    with provider.serving() as server:
        yield server
