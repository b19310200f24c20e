hearsay_folder(coding)

hearsay_folder(network/graph)
hearsay_folder(network/formats EXPAT::EXPAT)
hearsay_folder(network/links)
hearsay_folder(network/mobility)
hearsay_folder(network/mixing)
find_path(SPECTRA_INCLUDE_DIR Spectra/GenEigsSolver.h)
if(SPECTRA_INCLUDE_DIR)
  target_include_directories(hearsay_network_mixing SYSTEM PRIVATE ${SPECTRA_INCLUDE_DIR})
  target_compile_definitions(hearsay_network_mixing PRIVATE HEARSAY_HAS_SPECTRA)
endif()
# Eigen's solvers take long to optimize and serve only the analysis. GCC 12 misreads their resizing.
set_source_files_properties(network/mixing/spectral_gap.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_OPTIONS "$<$<CONFIG:Release>:-O1>;$<$<CXX_COMPILER_ID:GNU>:-Wno-use-after-free>")
hearsay_folder(network/nodes)
hearsay_folder(network/transport)
hearsay_folder(network/media)
hearsay_folder(network/metrics)
hearsay_folder(network/runtime)

hearsay_folder(protocols)

hearsay_folder(privacy/composition)
hearsay_folder(privacy/mechanisms)
hearsay_folder(data)

hearsay_folder(learning/problems)
hearsay_folder(learning/robustness)
hearsay_folder(learning/api)
hearsay_folder(learning/metrics)
hearsay_folder(learning/runtime)
# The peers' handlers are the hottest code. In a larger unit, GCC stops inlining into them.
set_source_files_properties(learning/runtime/peer_world.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:--param=max-inline-insns-single=200>)
hearsay_folder(learning/algorithms/common)
hearsay_folder(learning/algorithms/decentralized)
hearsay_folder(learning/algorithms/private)
hearsay_folder(learning/algorithms/federated)
hearsay_folder(learning/algorithms/asynchronous)
hearsay_folder(learning/algorithms/bit_allocation)

hearsay_folder(caching/placement)
hearsay_folder(caching/bounds PkgConfig::HEARSAY_CLP)
hearsay_folder(caching/delivery)
hearsay_folder(caching/runtime)
# These have no hot loops, and compile faster so.
foreach(folder placement bounds)
  target_compile_options(hearsay_caching_${folder} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
