# The exact versions are the `pinned` extra of pyproject.toml, which `dev` includes and uv reads too.
name: rltestbed
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - pip:
      - --editable .[dev]
