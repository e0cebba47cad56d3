# The versions are pinned in pyproject.toml, which uv reads too.
name: rltestbed
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - pip:
      - --editable .[dev]
