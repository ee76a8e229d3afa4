"""What keeps threads from scaling, and the speed-up that this predicts for many cores.

python -m benchmarks.threads FILE --tokenizer NAME

One thread runs the chunks that several would share, in calls of about 4 MB. Its time is divided:
outside the threads; inside them with the GIL; inside them with the span table's lock; and the rest.
"""

import argparse
import sys
import time
from collections import Counter

import numba

import arrowtok
from arrowtok import resources
from arrowtok.engine import table, unwritten
from benchmarks.encoders import FIRST_TEXT
from benchmarks.inputs import batches, tokenizer_path

seconds = Counter()
open_clocks = set()


def clocked(name, function):
    def run(*arguments):
        if name in open_clocks or (name == "kernels" and "threads" not in open_clocks):
            return function(*arguments)
        open_clocks.add(name)
        started = time.perf_counter()
        result = function(*arguments)
        seconds[name] += time.perf_counter() - started
        open_clocks.remove(name)
        return result

    return run


def attach_clocks():
    in_turn = clocked("threads", lambda function, items: list(map(function, items)))
    resources.in_threads = unwritten.in_threads = in_turn
    table.SpanTable.add = clocked("lock", table.SpanTable.add)
    for name, module in list(sys.modules.items()):
        if name.startswith("arrowtok.") and not name.startswith("arrowtok.kernels"):
            for key, each in list(vars(module).items()):
                if (
                    isinstance(each, numba.core.dispatcher.Dispatcher)
                    and each.targetoptions["nogil"]
                ):
                    setattr(module, key, clocked("kernels", each))


def shares(tok, texts):
    """Of one pass: the serial share, that with the GIL, and that with the lock."""
    seconds.clear()
    encode = clocked("all", lambda batch: tok.encode_batch(batch, truncation=False, padding=False))
    for batch in texts:
        encode(batch)
    parts = seconds["all"] - seconds["threads"], seconds["threads"] - seconds["kernels"]
    return [each / seconds["all"] for each in (*parts, seconds["lock"])]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("file")
    parser.add_argument("--tokenizer", default="openai-community/gpt2")
    arguments = parser.parse_args()
    arrowtok.configure(num_threads=2)
    path, texts = tokenizer_path(arguments.tokenizer), batches(arguments.file)
    arrowtok.Tokenizer.from_file(path).encode_batch(texts[0])  # Loads the kernels.
    attach_clocks()
    tok = arrowtok.Tokenizer.from_file(path)
    tok.encode_batch([FIRST_TEXT])
    for name in ("cold", "warm"):
        serial, gil, lock = shares(tok, texts)
        bounds = (1 / (serial + max((1 - serial) / n, gil, lock)) for n in (2, 16, 64))
        print(
            f"{name}: serial {serial:.1%}, GIL {gil:.1%}, lock {lock:.1%}; on 2, 16 and 64 threads "
            f"at most {', '.join(f'{each:.1f}x' for each in bounds)}"
        )


if __name__ == "__main__":
    main()
