"""A child that is forked while another thread is in its first encode can encode too."""

import os
import subprocess
import sys

import pytest

from tests.support import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")]

# The thread stops at the first call that `is_the_place` until the fork is over or, if the fork
# waits for it, for a second.
PROGRAM = """
import faulthandler, os, sys, threading
from arrowtok import Regex, Tokenizer, normalizers

tok = Tokenizer.from_pretrained("fixtures/bpe")
arrived, forked = threading.Event(), threading.Event()

def encode():
    # With a null, the list is converted by Arrow, which imports pandas.
    spaced = normalizers.Replace(Regex("(?<=a)_"), " ")(["a_b", None])
    return tok.encode_batch(spaced[:1])["input_ids"].to_pylist()

def stop_there(frame, event, argument):
    name, module = frame.f_code.co_name, frame.f_globals.get("__name__", "")
    if not arrived.is_set() and ({place}):
        arrived.set()
        forked.wait(1)

threading.settrace(stop_there)
thread = threading.Thread(target=encode)
thread.start()
assert arrived.wait(240)
if os.fork() == 0:
    faulthandler.dump_traceback_later(240, exit=True)
    # Not in this thread, since a lock that was held for the fork would let it through.
    child = threading.Thread(target=lambda: print(encode(), flush=True))
    threading.settrace(None)
    child.start()
    child.join()
    assert encode()
    os._exit(0)
forked.set()
thread.join()
assert os.wait()[1] == 0
print(encode())
"""
PLACES = {
    "cached-property": "name == '_alphabet'",
    "our-import": "name == '<module>' and module == 'arrowtok.core.regex.backtracking'",
    "arrows-import": "name == '<module>' and module == 'pandas'",
    "compiler": "name == 'load_overload'",
    "span-table": "name == '_grown_for'",
}


@pytest.mark.parametrize("place", PLACES)
def test_a_fork_in_the_middle_of(place):
    command = [sys.executable, "-c", PROGRAM.format(place=PLACES[place])]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert done.stdout == "[[68, 274]]\n" * 2, done.stderr
    assert "Exception ignored" not in done.stderr
