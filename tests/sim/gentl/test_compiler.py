from pathlib import Path

import pytest

from sim.gentl import compiler
from tests.rig.cameras.harness import needs_compiler


@pytest.fixture
def sources(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    (tmp_path / "only.c").write_text("int answer = 1;\n")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(compiler, "SOURCES", tmp_path)
    return tmp_path


@needs_compiler
def test_the_compiler_is_needed_only_when_the_sources_change(sources: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    library = compiler.compiled_producer()
    monkeypatch.setenv("PATH", "")
    assert compiler.compiled_producer() == library
    (sources / "only.c").write_text("int answer = 2;\n")
    with pytest.raises(compiler.BuildError, match="cc is not installed"):
        compiler.compiled_producer()


@needs_compiler
def test_a_failed_build_gives_its_cause_and_caches_nothing(sources: Path) -> None:
    (sources / "only.c").write_text("#include <absent.h>\n")
    with pytest.raises(compiler.BuildError, match=r"absent\.h"):
        compiler.compiled_producer()
    assert list((sources / "cache/tunnelrig").iterdir()) == []
