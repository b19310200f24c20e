# Each folder may use those above it.
hearsay_folder(study hearsay_trace hearsay_learning hearsay_caching)
target_compile_definitions(hearsay_study PRIVATE HEARSAY_VERSION="${PROJECT_VERSION}")
hearsay_folder(report hearsay_study)
hearsay_folder(replay hearsay_report)
hearsay_folder(cli hearsay_replay)
find_path(CLI11_INCLUDE_DIR CLI/CLI.hpp REQUIRED)
target_include_directories(hearsay_cli SYSTEM PRIVATE ${CLI11_INCLUDE_DIR})

# hearsay_embed(TARGET FILE NAME): the file's text as the constant NAME, in the header tools/DIR/STEM_EXTENSION.hpp.
function(hearsay_embed target file name)
  file(READ ${file} text)
  string(REPLACE "." "_" header ${file})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/tools/${header}.hpp @ONLY
       CONTENT "#pragma once\nconstexpr const char* @name@ = R\"embedded(@text@)embedded\";\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/embedded)
endfunction()
hearsay_embed(hearsay_report report/report.css kReportCss)
hearsay_embed(hearsay_replay replay/timeline.html kTimelineHtml)
hearsay_embed(hearsay_replay replay/timeline.js kTimelineJs)

# The front ends are seldom in a hot loop, and build in half the time so.
foreach(target hearsay_study hearsay_report hearsay_replay hearsay_cli)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

add_executable(hearsay cli/main.cpp)
target_link_libraries(hearsay PRIVATE hearsay_cli)

add_executable(hold_model EXCLUDE_FROM_ALL bench/hold_model.cpp)
target_link_libraries(hold_model PRIVATE hearsay_core)

if(HEARSAY_PYTHON)
  add_subdirectory(python)
endif()
