# All that building, testing and packing hearsay takes, without root. tools/build uses it where it cannot use apt.
name: hearsay
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake>=3.25
  - ninja
  - pkgconf
  - libboost-headers
  - eigen
  - fmt
  - nlohmann_json
  - cli11
  - coin-or-clp
  - zstd
  - xxhash
  - tbb-devel
  - zlib
  - expat
  - libarchive
  - libharu
  - font-ttf-ubuntu
  # The Python package
  - python=3.11
  - numpy
  - pybind11
  - scikit-build-core
  - pip
  - wheel
  - patchelf
  # The tests
  - doctest
  - pytest
  - networkx
  - pandas
  - scipy
  - jsonschema
