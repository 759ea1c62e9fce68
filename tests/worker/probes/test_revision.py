import hashlib
import re

from clexporter.worker.probes.suite import KERNEL_REVISION
from tests.machine import ROOT

DIGESTS = {1: "90f65acb47f48902"}


def test_changed_kernels_get_new_baselines():
    """If a change cannot move a figure, replace the digest. Otherwise raise the revision."""
    code = "".join(
        path.read_text()
        for path in sorted(
            ROOT.glob("clexporter/worker/probes/[qr]*/*.cl"), key=lambda path: path.name
        )
    )
    digest = hashlib.sha256(re.sub(r"//.*|\s", "", code).encode()).hexdigest()[:16]
    assert digest == DIGESTS[KERNEL_REVISION]
