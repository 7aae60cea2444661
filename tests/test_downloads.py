"""Files that are made on a click."""

from streamlit.runtime import media_file_manager
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage

from augviz.ui import downloads


def test_a_download_outlasts_other_visitors_reruns_and_is_then_freed(monkeypatch):
    storage = MemoryMediaFileStorage("/media")
    files = media_file_manager.MediaFileManager(storage)
    downloads.outlast_sweeps()
    url = files.execute_deferred(files.add_deferred(lambda: b"made", "text/plain", "here", "a.txt"))
    for _ in range(5):
        files.remove_orphaned_files()
    assert storage.get_file(url.rpartition("/")[2]).content == b"made"

    monkeypatch.setattr(downloads, "_GRACE_SECONDS", 0)
    files.remove_orphaned_files()
    assert not storage._files_by_id
