"""Public data files: from the folder that INSTIL_DATA names, else downloaded once."""

import os
from pathlib import Path

from instil.errors import InstilError

UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases/"

_FILES = {
    "bcw/breast-cancer-wisconsin.data": (
        "breast-cancer-wisconsin",
        "402c585309c399237740f635ef9919dc512cca12cbeb20de5e563a4593f22b64",
    ),
    "splice/splice.data": (
        "molecular-biology/splice-junction-gene-sequences",
        "ebbae10c85d3c285e2a2489a37e42bc2ee8d91d15005e391a9962fa3389a114f",
    ),
    "promoters/promoters.data": (
        "molecular-biology/promoter-gene-sequences",
        "edd5f6f266ee04a78d4a8d88594e335fb8b5e8f204e63244eec3c2a9e5befd9d",
    ),
    "poker/poker-hand-training-true.data": (
        "poker",
        "37becdf87d5f8cbf2b91d6471e965a25b86cb4a6d878c0f94a4025969fca464f",
    ),
    "auto-mpg/auto-mpg.data": (
        "auto-mpg",
        "48b830e11feee5572525f8f1691ddb9d38d3d7b7063edcd8fca672c2a5e17d8d",
    ),
    "census/adult.data": (
        "adult",
        "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
    ),
    "census/adult.test": (
        "adult",
        "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
    ),
}


def fetch(name: str) -> Path:
    """The local path of a file, such as `bcw/breast-cancer-wisconsin.data`."""
    if (folder := os.environ.get("INSTIL_DATA")) and (local := Path(folder, name)).is_file():
        return local
    import pooch

    directory, checksum = _FILES[name]
    url = f"{UCI}{directory}/{Path(name).name}"
    cache = Path(pooch.os_cache("instil"), name)
    try:
        return Path(pooch.retrieve(url, f"sha256:{checksum}", cache.name, cache.parent))
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
        raise InstilError(
            f"Could not download {url} ({cause}). Try again, or save it as FOLDER/{name} and "
            "set INSTIL_DATA to FOLDER."
        ) from error
