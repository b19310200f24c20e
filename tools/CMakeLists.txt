hearsay_folder(scenario)
hearsay_folder(results)
hearsay_folder(statistics)
hearsay_folder(runner)
hearsay_folder(bundle)
hearsay_folder(audit)
hearsay_folder(chart hearsay::haru)
hearsay_folder(report)
hearsay_folder(replay)
hearsay_folder(cli)

target_compile_definitions(hearsay_scenario PRIVATE HEARSAY_VERSION="${PROJECT_VERSION}")
# Runs are keyed by every source that can change their results.
file(GLOB_RECURSE hashed CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/sim/*pp ${PROJECT_SOURCE_DIR}/models/*pp scenario/*pp results/*pp statistics/*pp runner/*pp
     python/*pp python/*.py)
string(JOIN "\n" listing ${hashed})
file(CONFIGURE OUTPUT hashed_sources.txt CONTENT "@listing@" @ONLY)
list(TRANSFORM hashed PREPEND ${PROJECT_SOURCE_DIR}/)
add_custom_command(OUTPUT sources_hash.cpp DEPENDS ${hashed} ${CMAKE_CURRENT_BINARY_DIR}/hashed_sources.txt
                   COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DLIST=hashed_sources.txt -DOUTPUT=sources_hash.cpp
                           -P ${CMAKE_CURRENT_SOURCE_DIR}/cmake/hash_sources.cmake)
target_sources(hearsay_scenario PRIVATE sources_hash.cpp)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/sources_hash.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

include(cmake/components.cmake)
include(cmake/embed.cmake)

find_path(CLI11_INCLUDE_DIR CLI/CLI.hpp REQUIRED)
target_include_directories(hearsay_cli SYSTEM PRIVATE ${CLI11_INCLUDE_DIR})

# The front ends are seldom in a hot loop, and so take the least optimization.
foreach(folder scenario results statistics runner bundle audit chart report replay cli)
  target_compile_options(hearsay_${folder} PRIVATE $<$<CONFIG:Release>:-Og>)
endforeach()

# Every report encodes its PDFs, and Boost's iterators need inlining.
set_source_files_properties(scenario/text.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)

add_executable(hearsay cli/main.cpp)
target_link_libraries(hearsay PRIVATE hearsay_cli)

add_executable(hold_model EXCLUDE_FROM_ALL bench/hold_model.cpp)
target_link_libraries(hold_model PRIVATE hearsay_core)

if(HEARSAY_PYTHON)
  add_subdirectory(python)
endif()
