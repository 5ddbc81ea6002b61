"""From a file as people save it to Parquet and a column profile. `ingest.ingest` runs these steps:

1. `formats/` recognises the file, finds the table in it, and opens that as a `raw_table.RawTable`.
2. `columns/` infers a `ColumnRule` for each column from its first rows: numbers, times or text, and what is a gap.
3. `conversion` passes over all rows. It applies the rules, writes Parquet, and gathers evidence and profiles.
   If that evidence leads to other rules, the pass is repeated with them.
4. `interpretation` finds what the values mean: codes for gaps, rating scales and tick boxes.
5. `ingest` gives each column its kind, and collects the notes on all that was decided.

`options` holds what the uploader and the operator may set. `isolated` runs the steps in a child process, and `rows`
applies a dataset's stored rules to the new rows of a request.
"""
