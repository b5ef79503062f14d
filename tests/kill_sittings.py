"""Run simulated sittings, and SIGKILL them at random moments: STUDY FOLDER N_KILLS.

FOLDER gains `killed`, `unbroken`, and `broken`: a copy made straight after the last kill.
Children are forked, so that a kill costs no start-up.
"""

import os
import random
import shutil
import signal
import sys
import time
from pathlib import Path

from unbraid.data.bids.journal import read_journal
from unbraid.errors import InputError
from unbraid.experiments.builtin import load_study
from unbraid.experiments.run import run


def resume(participant):
    try:
        run(study, participant, folder / "killed", simulate=True)
    except InputError as error:
        if "already finished" not in str(error):
            raise


def size(journal):
    return journal.stat().st_size if journal.exists() else 0


def was_killed(participant):
    journal = folder / f"killed/sourcedata/journals/sub-{participant}_task-threestream.journal"
    before, saved = size(journal), read_journal(journal) if journal.exists() else []
    if not (child := os.fork()):
        resume(participant)
        os._exit(0)
    # A quarter of the kills fall in the opening and the repairs, and the rest among the trials.
    if random.random() < 0.75:
        running = os.WEXITED | os.WNOHANG | os.WNOWAIT
        while size(journal) < before + 2500 and not os.waitid(os.P_PID, child, running):
            time.sleep(0.001)
    time.sleep(random.uniform(0, 0.04))
    os.kill(child, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    assert not saved or read_journal(journal)[: len(saved)] == saved
    return code != 0


study, folder, kills_left = load_study(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
random.seed(0)
for name in map(str, range(kills_left)):
    run(study, name, folder / "unbroken", simulate=True)
    while kills_left and was_killed(name):
        kills_left -= 1
    if not kills_left:
        shutil.copytree(folder / "killed", folder / "broken")
    resume(name)
    if not kills_left:
        break
assert not kills_left
