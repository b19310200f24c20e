# All that building, testing and packing hearsay takes, without root. tools/build uses it where it cannot use apt.
name: hearsay
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler<3
  - cmake>=3.25
  - ninja
  - pkgconf
  - libboost-headers
  - eigen>=3.4,<6
  - fmt>=9,<13
  - nlohmann_json>=3.11,<4
  - cli11<3
  - coin-or-clp
  - zstd
  - xxhash
  - tbb-devel
  - zlib
  - expat
  - libarchive
  - icu
  - libharu
  - matplotlib-base  # for its font, DejaVu Sans, and for the tests
  # The Python package
  - python=3.11
  - numpy
  - pybind11>=2.12,<4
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
  - cloudpickle
  - distributed
  - optuna
  - mkdocs>=1.4,<2
  - mkdocs-material
