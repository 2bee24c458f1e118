import pytest

from stemnist_neuro import InputError
from stemnist_neuro.files import new_file, new_folder


@pytest.mark.parametrize("new", [new_file, new_folder])
def test_a_failed_write_leaves_nothing(tmp_path, new):
    def fail():
        with new(tmp_path / "a" / "b") as scratch:
            (scratch / "part" if scratch.is_dir() else scratch).write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert not list(tmp_path.iterdir())


def test_overwriting_must_be_asked_for_and_spares_other_files(tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(InputError, match="already exists"), new_folder(tmp_path):
        pass
    with new_folder(tmp_path, overwrite=True) as scratch:
        (scratch / "new.txt").write_text("new")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.txt", "new.txt"]
