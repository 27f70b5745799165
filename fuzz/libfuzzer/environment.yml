name: plumbline-fuzz
channels:
  - conda-forge
dependencies:
  - clang 22.1.*
  - clangxx 22.1.*
  - compiler-rt 22.1.*  # libFuzzer and the sanitizers' runtimes.
  - llvm-tools 22.1.*  # llvm-symbolizer, for stack traces.
