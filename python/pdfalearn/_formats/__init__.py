"""Files and tables, to and from samples.

Data passes once through these stages, each of which imports only those before it:

1. `source` opens a file, and unpacks and decodes it. `detect` then names its format.
2. `tables` gives each format with columns the one interface `Table`.
3. `events` finds each column's role, and makes `Events` of a table or of an XES log.
4. `traces` selects the events, puts them in order and builds the sample. So all formats treat
   times, marks and gaps alike. Files with a trace on each line come straight here.

`options`, `columns` and `times` serve all the stages. `reading` runs them on whole files, and
`live` on each new chunk of a growing one. `write` goes the other way.
"""
