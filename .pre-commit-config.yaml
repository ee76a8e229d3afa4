# The tools come from the environment (the `lint` extra), so their versions are the ones CI uses.
repos:
  - repo: local
    hooks:
      - id: ruff
        name: ruff check
        entry: ruff check --fix
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: ruff format
        language: system
        types: [python]
      - id: mypy
        name: mypy
        entry: mypy
        language: system
        files: ^arrowtok/
        pass_filenames: false
      - id: layers
        name: import-linter
        entry: lint-imports
        language: system
        files: ^arrowtok/
        pass_filenames: false
