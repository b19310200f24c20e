# Each folder may use those above it.
hearsay_folder(network hearsay_config EXPAT::EXPAT)
# Eigen's solvers take long to optimize and serve only the analysis. GCC 12 misreads their resizing.
set_source_files_properties(network/spectral_gap.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_OPTIONS "$<$<CONFIG:Release>:-O1>;$<$<CXX_COMPILER_ID:GNU>:-Wno-use-after-free>")
hearsay_folder(links hearsay_network)
hearsay_folder(codecs hearsay_config)
hearsay_folder(media hearsay_links hearsay_codecs)
hearsay_folder(privacy hearsay_config)
hearsay_folder(problems hearsay_privacy)
hearsay_folder(rounds hearsay_links hearsay_codecs hearsay_privacy hearsay_problems)
hearsay_folder(learning hearsay_rounds)
hearsay_folder(caching hearsay_links hearsay_codecs PkgConfig::HEARSAY_CLP)
# Its hot loops are in codecs.
target_compile_options(hearsay_caching PRIVATE $<$<CONFIG:Release>:-O1>)
