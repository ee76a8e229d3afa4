"""From text to tokens: runs a definition's components, once for each distinct span.

A row is divided at its added tokens into segments, and those are cut into spans, about a word each,
wherever a cut cannot change the tokens. From the outside in:

- encoder.py takes a call's texts and options, and has layout/ shape the output rows.
- short_calls.py does the same for a few short texts, without Arrow.
- engine.py shares the rows out among threads, and picks a route for the detail that is wanted.
- routes.py and offsets.py put a cache (cache.py, scanner.py, table.py) in front of the pipeline.
- drafts.py does so for Unigram, whose ties depend on the score before them.
- unwritten.py lets threads write their lists to the right place at once.
- pipeline.py runs the components on the spans that the cache lacks.
"""
