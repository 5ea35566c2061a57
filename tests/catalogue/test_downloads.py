import pytest

from frugal_core import load_traces
from tests.support.mirrors import mount_traces


@pytest.mark.parametrize("name", ["math", "blackmail", "whistleblower"])
def test_a_download_reads_as_the_published_data(frugal, files, reference, published, name):
    mount_traces(files, reference)
    assert load_traces(frugal("download", name).out.strip()) == published[name]


def test_an_interrupted_download_resumes_and_never_looks_complete(frugal, files, reference, home):
    mount_traces(files, reference)
    [path] = [p for p in files.content if p.endswith("whistleblow/scenario_1/chunks_labeled.json")]
    files.cut.add(path)
    assert frugal("download", "whistleblower", "--id", 1).code == 1
    assert not (home / "downloads/whistleblower").exists()
    assert [trace.name for trace in load_traces(frugal("download", "whistleblower", "--id", 1).out.strip())] == [
        "Scenario 1"
    ]
    assert (path, f"bytes={len(files.content[path]) // 2}-") in files.requests


def test_offline_says_so_and_listing_still_works(frugal):
    result = frugal("download", "math")
    assert (result.code, "offline" in result.err) == (1, True)
    assert "6998" in frugal("download", "math", "--list").out
    assert "has no id 7" in frugal("download", "math", "--id", 7).err


def test_a_mirror_does_not_get_the_hub_token(frugal, files, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_not_a_real_token")
    files.content["/datasets/math-ai/aime25/resolve/main/test.jsonl"] = b'{"problem": "1 + 1?", "answer": "2"}'
    assert frugal("download", "aime2025").code == 0
    assert files.keys == {None}
