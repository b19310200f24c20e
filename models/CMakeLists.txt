# Each folder may use those above it.
hearsay_folder(network hearsay_config EXPAT::EXPAT)
target_include_directories(hearsay_network SYSTEM PRIVATE ${SPECTRA_INCLUDE_DIR})
# GCC 12 misreads Eigen's resizing inside Spectra.
target_compile_options(hearsay_network PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-use-after-free>)
hearsay_folder(links hearsay_network)
hearsay_folder(codecs hearsay_config)
hearsay_folder(privacy hearsay_config)
hearsay_folder(problems hearsay_config)
hearsay_folder(rounds hearsay_links hearsay_codecs hearsay_privacy hearsay_problems)
hearsay_folder(learning hearsay_rounds)
hearsay_folder(caching hearsay_links hearsay_codecs PkgConfig::HEARSAY_CLP)
