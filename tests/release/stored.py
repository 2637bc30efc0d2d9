"""What each release wrote, what it gave for that, and how a later release's answers are compared with those."""

import json
import tarfile
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
ARCHIVE, ARCHIVE_0_2 = HERE / "fixtures.tar.xz", HERE / "fixtures-0.2.tar.xz"
ROOT = "@ROOT@"
"""Stands for the folder that the archive is unpacked in. No file that goes into a stored digest has it."""


def unpack(folder, file=ARCHIVE):
    with tarfile.open(file) as archive:
        for member in archive:
            (path := folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read().replace(ROOT.encode(), bytes(folder)))
    return folder


def expected(name):
    return json.loads((HERE / "expected" / f"{name}.json").read_text(encoding="utf-8"))


def placed(arguments, root):
    return [argument.replace(ROOT, str(root)) for argument in arguments]


def as_0_1_wrote_it(record):
    """Rewrite a `run.json` whose tokenizer has no normaliser, without what later releases added."""
    values = json.loads(record.read_text())
    assert values["recipe"]["tokenizer"].pop("normalizer_version") == 0
    del values["data"]["class_names"], values["data"]["plain_splits"]
    values.pop("teacher", None)
    record.write_text(json.dumps(values | {"format_version": 1}))


def assert_alike(found, wanted):
    """For int16 products. An error of a hundredth of a vector's length leaves a cosine of at least 0.99995."""
    errors = np.linalg.norm(np.subtract(found, wanted), axis=1)
    np.testing.assert_array_less(errors, 0.01 * np.linalg.norm(wanted, axis=1))


def assert_matches(found, wanted, tolerance=1e-4, where="the result"):
    """A mapping may have gained keys. A vector's error is measured against its largest number."""
    if isinstance(wanted, dict):
        for key in wanted:
            assert key in found, f"{where} lacks {key!r}"
            assert_matches(found[key], wanted[key], tolerance, f"{where}[{key!r}]")
    elif isinstance(wanted, list):
        assert len(found) == len(wanted), f"{where} has {len(found)} items, not {len(wanted)}"
        if wanted and all(isinstance(one, float) for one in wanted):
            np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance * np.abs(wanted).max(), err_msg=where)
        else:
            for index, pair in enumerate(zip(found, wanted, strict=True)):
                assert_matches(*pair, tolerance, f"{where}[{index}]")
    elif isinstance(wanted, float):
        np.testing.assert_allclose(found, wanted, rtol=tolerance, atol=tolerance / 10, err_msg=where)
    else:
        assert found == wanted, f"{where} is {found!r}, not {wanted!r}"
