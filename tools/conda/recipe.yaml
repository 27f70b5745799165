# For rattler-build; see docs/install.md. The versions follow environment.yml.
context:
  version: 0.1.0

package:
  name: plumbline
  version: ${{ version }}

source:
  git: ${{ env.get("PLUMBLINE_GIT", default="../..") }}

build:
  number: 0
  skip: not (linux and x86_64)
  script:
    # conda's own flags would make it another program than the one that the tests ran.
    - unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS
    - >-
      cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE="-O2 -DNDEBUG"
      -DCMAKE_PREFIX_PATH="$PREFIX" -DCMAKE_LINKER_TYPE=MOLD
      -DBUILD_TESTING=OFF -DPLUMB_COPY_LIBRARIES=OFF
    - cmake --build build --target product --parallel "$CPU_COUNT"
    - cmake --install build --prefix "$PREFIX" --strip

requirements:
  build:
    - gxx_linux-64 15.*
    - sysroot_linux-64 2.28.*
    - cmake 4.4.*
    - ninja 1.13.*
    - mold 2.40.*
    - patchelf 0.19.*
  host:
    - libonnx 1.22.*
    - libprotobuf 7.35.*
    - libabseil
    - libgomp
    - eigen 5.0.*
    - onednn 3.13.* omp*
    - nlohmann_json 3.12.*
    - ocl-icd 2.3.*
    - opencl-headers 2025.*
    - cli11 2.7.*
    - pugixml 1.15.*
    - leptonica 1.87.*
    - re2 2025.11.*
    - libutf8proc 2.11.*
  run:
    - libonnx 1.22.*
    - onednn 3.13.* omp*
    - pocl-cpu 7.1.*

tests:
  - script:
      - conformance --version | grep -F ${{ version }}
      - conformance --device CPU --filter Conv --type f32 --level smoke
      - conformance --device GPU --config OPENCL_PLATFORM=pocl --filter Relu --type f32 --level smoke

about:
  summary: A conformance harness for neural-network runtimes
  license: Apache-2.0
  license_file: LICENSE
