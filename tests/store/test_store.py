import pickle

import numpy as np
import pytest

import astray
from astray.store import codec
from astray.store.folder import new_file, new_folder
from tests.workflows.campaign import campaign


def listing(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if not path.name.startswith(".")}


def test_a_run_replaces_only_what_runs_wrote(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for names in (["a", "b"], ["b", "c"]):
        with new_folder(tmp_path) as fresh:
            for name in names:
                (fresh / name).write_text(names[0])
    assert listing(tmp_path) == {"notes.txt": "mine", "b": "b", "c": "b"}


def test_a_failed_write_leaves_everything_as_it_was(tmp_path):
    with new_folder(tmp_path) as fresh:
        (fresh / "a").write_text("old")
    before = sorted(tmp_path.iterdir())
    with pytest.raises(ZeroDivisionError), new_folder(tmp_path) as fresh:
        (fresh / "a").write_text("new")
        raise ZeroDivisionError
    with pytest.raises(ZeroDivisionError), new_file(tmp_path / "a") as fresh:
        fresh.write_text("new")
        raise ZeroDivisionError
    assert (sorted(tmp_path.iterdir()), listing(tmp_path)) == (before, {"a": "old"})


def test_a_list_of_written_files_cannot_reach_outside_its_folder(tmp_path):
    (tmp_path / "precious").write_text("mine")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / ".astray-files").write_text(f"../precious\n..\n{tmp_path / 'precious'}\n")
    with new_folder(tmp_path / "out"):
        pass
    assert (tmp_path / "precious").read_text() == "mine"


def test_a_users_folder_in_the_way_is_refused(tmp_path):
    (tmp_path / "routes").mkdir()
    with pytest.raises(astray.InputError, match="did not write"), new_folder(tmp_path) as fresh:
        (fresh / "routes").mkdir()


def test_any_damage_to_a_baseline_is_found(tmp_path):
    path = tmp_path / "model"
    astray.learn(campaign()[:100], path)
    whole = path.read_bytes()
    for at in [*range(30), *np.random.default_rng(0).integers(len(whole), size=20)]:
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 64]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(astray.InputError, match="damaged"):
                astray.load_baseline(path)


def test_a_newer_baseline_asks_for_an_upgrade(tmp_path):
    (tmp_path / "model").write_bytes(b"astray baseline 99 0\n")
    with pytest.raises(astray.InputError, match="newer astray"):
        astray.scan(campaign()[:10], baseline=tmp_path / "model")


def test_nothing_is_pickled_or_unpickled(tmp_path):
    (tmp_path / "model").write_bytes(pickle.dumps({"counts": 1}))
    with pytest.raises(astray.InputError, match="not an astray baseline"):
        astray.load_baseline(tmp_path / "model")
    with pytest.raises(ValueError, match="allow_pickle"):
        codec.encode(np.array([object()]))
