site_name: wherry
site_dir: build/site
strict: true
use_directory_urls: false  # So that the pages open from a folder, without a server.

theme:
  name: readthedocs
  highlightjs: false  # It would be loaded from a CDN.
  navigation_depth: 3
extra_css: [style.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            members: false
            members_order: source
            show_root_heading: true
            show_source: false

nav:
  - index.md
  - Getting started: [tables.md, text.md, images.md, labels.md]
  - Using it: [choosing.md, report.md, summary.md, serving.md, sharing.md, many-gpus.md, api.md, limits.md]
  - Methods: [methods.md, bench.md, benchmarks.md, citing.md, architecture.md]
  - API reference:
      - reference/workflow.md
      - reference/estimators.md
      - reference/networks.md
      - reference/bases.md
      - reference/errors.md
