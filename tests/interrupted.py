"""Write a checkpoint, a bundle or an archive in a process whose files cannot grow past a size."""

import resource
import signal
import sys

from befund.bundle import CHECKPOINT_FOLDER
from export.archive import write_archive
from export.runs import export_run
from training.labeler.model import LabelerCheckpoint

# Every small file fits, and the weights do not.
_MOST_BYTES = 40_000


def write(what, bundle, folder, is_killed):
    """Past the limit, a write fails as on a full disk, or the kernel kills the process."""
    sys.dont_write_bytecode = True
    if is_killed:
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with (folder.parent / "messages").open("w", buffering=1) as messages:
        sys.stdout = sys.stderr = messages
        resource.setrlimit(resource.RLIMIT_FSIZE, (_MOST_BYTES, _MOST_BYTES))
        try:
            if what == "checkpoint":
                LabelerCheckpoint.load(bundle / CHECKPOINT_FOLDER).save(folder / "checkpoint")
            elif what == "bundle":
                export_run(bundle / CHECKPOINT_FOLDER, folder)
            else:
                write_archive(bundle, folder)
        except Exception as error:
            print(error)
        finally:
            sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
