# The manual as a site. scripts/docs builds it.
site_name: pdfalearn
site_description: Learn small probabilistic automata from sequences, and question them.
use_directory_urls: false
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  navigation_depth: 3
extra_css: [site.css]
markdown_extensions:
  - toc: { permalink: true }

hooks: [scripts/api_reference.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            extensions: [scripts/api_reference.py]
            # `read` documents the options that it takes as **table_options.
            docstring_options: { warn_unknown_params: false, warn_missing_types: false }
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Start:
      - index.md
      - install.md
      - tutorial.md
      - migrating.md
  - Read data:
      - reading.md
      - shapes.md
      - json.md
      - logs.md
  - Learn:
      - learning.md
      - models.md
      - marks.md
      - mdp.md
      - probing.md
      - online.md
      - dask.md
  - Understand:
      - looking.md
      - questions.md
      - open-cases.md
      - predicting.md
      - comparing.md
      - kinds.md
      - exchange.md
  - Watch:
      - monitoring.md
      - watching.md
  - Prove:
      - certificates.md
      - guarantees.md
  - Reference:
      - reference/api.md
      - reference/conventions.md
      - reference/commands.md
      - reference/formats.md
      - reference/samples.md
      - reference/models.md
      - reference/pictures.md
      - reference/questions.md
      - reference/predicting.md
      - reference/comparing.md
      - reference/kinds.md
      - reference/monitoring.md
      - reference/mdp.md
      - reference/pac.md
      - reference/exchange.md
      - reference/saved-files.md
      - reference/outputs.md
      - reference/limits.md
      - reference/glossary.md
      - reference/architecture.md
  - Methods:
      - methods/benchmarks.md
      - methods/reading.md
      - methods/learning.md
      - methods/marks.md
      - methods/mdp.md
      - methods/probing.md
      - methods/online.md
      - methods/dask.md
      - methods/looking.md
      - methods/questions.md
      - methods/open-cases.md
      - methods/clock.md
      - methods/predicting.md
      - methods/comparing.md
      - methods/kinds.md
      - methods/exchange.md
      - methods/monitoring.md
      - methods/watching.md
      - methods/certificates.md
      - methods/guarantees.md
      - methods/references.md
