"""Measure what a call allocates."""

import tracemalloc


def peak_bytes(function, *arguments, **options):
    """Return the most that Python and NumPy hold during a call, once its imports are done."""
    function(*arguments, **options)
    tracemalloc.start()
    try:
        function(*arguments, **options)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
