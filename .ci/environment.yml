name: plumbline-lint
channels:
  - conda-forge
dependencies:
  - clang-tools 22.1.*
  - clang 22.1.*  # clang-tidy needs the compiler's built-in headers.
  - ruff 0.16.*
  - mypy 2.3.*
  - numpy 2.*
  - onnx 1.22.*
  - shellcheck 0.*
