import pytest

from relmine.execution.shard_cache import WorkDirectory, fetch_directory

FILES = {"model.json": "a", "partner/weights.safetensors": "b"}


@pytest.mark.parametrize("scheme", ["", "file://", "memory://"])
def test_shared_directory_is_completed_after_an_interrupted_copy(write, tmp_path, scheme):
    for name, content in FILES.items():
        write(f"source/{name}", content)
    work = WorkDirectory(f"{scheme}{tmp_path.as_posix()}/work")
    partial_copy = work.get_path("shared-1")
    partial_copy.mkdir(parents=True)
    (partial_copy / "model.json").write_text("truncated")
    with fetch_directory(work.share_directory(tmp_path / "source", "1")) as local_copy:
        assert local_copy.is_absolute()
        assert {name: (local_copy / name).read_text() for name in FILES} == FILES
