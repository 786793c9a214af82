# For rattler-build, which ./dev conda runs. It builds this checkout.
package:
  name: perfloom
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  skip: not linux64
  script: build.sh
  # The library and the agents are loaded into other programs, so their run paths stay as they are.
  dynamic_linking:
    binary_relocation:
      - bin/perfloom

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ stdlib('c') }}
    - cmake
    - ninja
    - pkg-config
    - protobuf-c
  host:
    - elfutils >=0.191
    - jansson
    - liblzma-devel
    - libsqlite
    - protobuf-c
    - yaml
    - zlib
    # The tool behind --exact is linked statically with Valgrind's core.
    - valgrind
    - opencl-headers
    - cuda-crt-dev_linux-64 12.9.*
    - cuda-cudart-dev 12.9.*
    - cuda-cupti-dev 12.9.*
    # conda-forge has libpfm4 only as a part of PAPI. perfloom makes a private copy of it.
    - papi 7.2.*
  run:
    - ${{ pin_compatible('protobuf-c') }}
  ignore_run_exports:
    from_package:
      - cuda-cudart-dev
      - cuda-cupti-dev
      - papi
      - valgrind

tests:
  - script:
      - perfloom doctor | grep 'native event names' | grep -v 'need libpfm4'
      - perfloom record -- sh -c 'seq 3000000 | sort -n >/dev/null'
      - perfloom report --by process --format csv | grep sort
      - test "$(grep -c build_env $PREFIX/lib/libperfloom.so)" = 0
      - perfloom export -o page.html
      - perfloom stat --exact -- true 2>&1 | grep instructions
      - $PREFIX/lib/perfloom/papi/bin/papi_command_line perf::TASK-CLOCK

about:
  summary: Counters and profiles of programs with many threads, processes and GPU kernels
  license: MIT AND GPL-2.0-or-later AND GPL-3.0-or-later AND LGPL-2.0-or-later
  license_file:
    - packaging/copyright
    - libiberty.copyright
    - libpfm4.copyright
    - GPL-2
    - GPL-3
