cmake_minimum_required(VERSION 3.25)
project(hearsay VERSION 1.0.0 LANGUAGES C CXX
        DESCRIPTION "Discrete-event simulator for caching and learning over imperfect networks")

option(HEARSAY_TESTS "Add the tests; the target `tests` builds them" ${PROJECT_IS_TOP_LEVEL})
option(HEARSAY_PYTHON "Build the Python module" OFF)
option(HEARSAY_FUZZ "Build the libFuzzer target (clang only)" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# One translation unit a folder parses Eigen and nlohmann_json a few times instead of a hundred.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile each folder as one unit")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  unset(CMAKE_CXX_COMPILER_LAUNCHER CACHE)
endif()

# In a conda environment, its libraries come before the system's.
if(DEFINED ENV{CONDA_PREFIX} AND EXISTS $ENV{CONDA_PREFIX}/include/hpdf.h)
  list(APPEND CMAKE_PREFIX_PATH $ENV{CONDA_PREFIX})
endif()

include(GNUInstallDirs)
include(tools/cmake/dependencies.cmake)
find_path(BOOST_INCLUDE_DIR boost/version.hpp REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# Whether the compiler fuses a multiply and an add depends on the processor, so users' targets inherit the flag.
add_library(hearsay_options INTERFACE)
target_compile_features(hearsay_options INTERFACE cxx_std_20)
target_compile_options(hearsay_options INTERFACE -ffp-contract=off -fno-math-errno "$<BUILD_INTERFACE:-Wall;-Wextra>")
target_include_directories(hearsay_options INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_include_directories(hearsay_options SYSTEM INTERFACE $<BUILD_INTERFACE:${BOOST_INCLUDE_DIR}>)
target_link_libraries(hearsay_options INTERFACE Eigen3::Eigen nlohmann_json::nlohmann_json fmt::fmt Threads::Threads)

# hearsay_folder(FOLDER LIBRARIES...): a folder's sources as a target, such as hearsay_network_graph for network/graph.
# A folder may include only those that were declared before it, which tests/tools/test_layers.py checks.
function(hearsay_folder folder)
  string(REPLACE "/" "_" target hearsay_${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${target} STATIC ${sources})
  get_property(earlier GLOBAL PROPERTY HEARSAY_LIBRARIES)
  list(POP_BACK earlier previous)
  target_link_libraries(${target} PUBLIC hearsay_options ${previous} ${ARGN})
  set_property(GLOBAL APPEND PROPERTY HEARSAY_LIBRARIES ${target})
endfunction()

add_subdirectory(sim)
add_subdirectory(models)
add_subdirectory(tools)
include(tools/cmake/install.cmake)
if(HEARSAY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
