"""Timing for the Python peers, by the same rules as ../harness.js. Times are in microseconds."""

import importlib.util
import json
import statistics
import sys
import traceback
from time import perf_counter


def time(work, calls=1, finish=None, reset=None, warm_up=5, runs=200, milliseconds=200):
    """The median time of one call. A sample is `calls` calls and then `finish`; `reset` follows untimed."""

    def samples(least, most):
        taken = []
        deadline = perf_counter() + milliseconds / 1000
        while len(taken) < most and (len(taken) < least or perf_counter() < deadline):
            start = perf_counter()
            for _ in range(calls):
                work()
            if finish:
                finish()
            taken.append(perf_counter() - start)
            if reset:
                reset()
        return taken

    samples(1, warm_up)
    return statistics.median(samples(3, runs)) * 1e6 / calls


def report(package, measure):
    """Prints `{package: {name: time}}` from the pairs that `measure` yields, keeping those before a failure."""
    results = {}
    try:
        if importlib.util.find_spec(package.split(".")[0]):
            for name, value in measure():
                results[name] = value
        else:
            print(f"Skipped {package}: it is not installed", file=sys.stderr)
    except Exception:
        traceback.print_exc()
    print(json.dumps({package: results}), flush=True)
