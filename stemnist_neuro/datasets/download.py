"""Find the official STEMNIST archive on disk, or fetch it from Zenodo."""

import zipfile
from pathlib import Path

from stemnist_neuro.datasets.layout import RAW_FOLDER, SPIKE_FOLDER
from stemnist_neuro.errors import InputError, require

URL = "https://zenodo.org/records/19469535/files/STEMNIST%20Dataset.zip?download=1"
FILE_NAME = "STEMNIST Dataset.zip"
MD5 = "6ca4638b2f95bf34f59873ab62399bd8"
SHA256 = "ec858b5efbc0e6d0f02dd6121613bd2e343b143ef5fd761185e0a4996173f848"

_LAYOUT_FOLDERS = {RAW_FOLDER.lower(), SPIKE_FOLDER.lower()}


def find_or_download(save_to: Path, url: str = URL, sha256: str = SHA256) -> Path:
    """Return the user's own copy under ``save_to``, else download to ``save_to/STEMNIST``.

    ``save_to`` often holds other datasets too, so only STEMNIST's own names are looked for.
    """
    if save_to.is_file() or (
        save_to.is_dir() and save_to.resolve().name.lower() in _LAYOUT_FOLDERS
    ):
        return save_to
    require(save_to.suffix.lower() != ".zip", f"{save_to}: no such file")
    own_folder = save_to / "STEMNIST"
    for folder in (own_folder, save_to):
        if (folder / FILE_NAME).is_file():
            return folder / FILE_NAME
        entries = sorted(folder.glob("[!.]*"))
        for unpacked in (folder, *(entry for entry in entries if entry.is_dir())):
            if any(child.name.lower() in _LAYOUT_FOLDERS for child in unpacked.glob("*")):
                return unpacked
        archives = [entry for entry in entries if entry.suffix.lower() == ".zip"]
        if folder == save_to:
            archives = [archive for archive in archives if _holds_layout(archive)]
        require(
            len(archives) <= 1, f"{folder}: holds {len(archives)} archives; pass the one to use"
        )
        if archives:
            return archives[0]
    return download(own_folder, url, sha256)


def download(folder: Path, url: str = URL, sha256: str = SHA256) -> Path:
    """Fetch the archive into ``folder``. It appears there only once its checksum is right."""
    import pooch

    cure = f"get it from {url} and save it as {folder / FILE_NAME}"
    downloader = pooch.HTTPDownloader(progressbar=True, chunk_size=2**16, timeout=30)
    try:
        return Path(
            pooch.retrieve(url, f"sha256:{sha256}", FILE_NAME, folder, downloader=downloader)
        )
    except OSError as error:  # The errors of requests are OSErrors too.
        raise InputError(
            f"STEMNIST could not be downloaded ({type(error).__name__}); {cure}"
        ) from error
    except ValueError as error:
        mismatch = str(error).partition(". Deleted")[0]
        raise InputError(f"{mismatch}; try again, or {cure}") from error


def _holds_layout(archive: Path) -> bool:
    if not zipfile.is_zipfile(archive):
        return "stemnist" in archive.name.lower()
    with zipfile.ZipFile(archive) as opened:
        return any(
            folder in name.lower() for name in opened.namelist() for folder in _LAYOUT_FOLDERS
        )
