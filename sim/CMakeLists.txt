hearsay_folder(numeric)
hearsay_folder(core TBB::tbb)
hearsay_folder(config)
hearsay_folder(trace PkgConfig::HEARSAY_ZSTD)
hearsay_folder(io ZLIB::ZLIB PkgConfig::HEARSAY_ARCHIVE PkgConfig::HEARSAY_ICU)
hearsay_folder(run)

# One source, built for each instruction set and chosen at run time.
function(hearsay_kernels isa table)
  add_library(hearsay_${isa} OBJECT numeric/simd/kernels.cpp)
  target_link_libraries(hearsay_${isa} PRIVATE hearsay_options)
  target_include_directories(hearsay_${isa} SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
  target_compile_definitions(hearsay_${isa} PRIVATE HEARSAY_ISA=${isa} HEARSAY_ISA_NAME="${isa}" HEARSAY_KERNELS=${table})
  target_compile_options(hearsay_${isa} PRIVATE $<$<CONFIG:Release>:-O3> -Wno-psabi ${ARGN})
  # GCC 12 warns about its own AVX-512 headers.
  target_compile_options(hearsay_${isa} PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
  target_sources(hearsay_numeric PRIVATE $<TARGET_OBJECTS:hearsay_${isa}>)
endfunction()

hearsay_kernels(baseline kBaselineKernels)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  hearsay_kernels(avx2 kAvx2Kernels -mavx2)
  hearsay_kernels(avx512 kAvx512Kernels -mavx512f -mavx512bw -mavx512dq -mavx512vl)
endif()
