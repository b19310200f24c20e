# Writes components.cpp, which calls every function `void add_NAME(Registry& registry) {` under models.
# The metrics are left to catalog.cpp, since their order is that of a row.
file(GLOB_RECURSE model_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/models/*.cpp)
list(FILTER model_sources EXCLUDE REGEX "/metrics/[^/]*$")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${model_sources})
foreach(source ${model_sources})
  file(STRINGS ${source} definitions REGEX "^void add_[a-z0-9_]+\\(Registry& registry\\) {")
  string(REGEX MATCHALL "void add_[a-z0-9_]+" functions "${definitions}")
  foreach(function ${functions})
    string(REPLACE "void " "" name ${function})
    string(APPEND component_declarations "void ${name}(Registry& registry);\n")
    string(APPEND component_calls "    ${name}(registry);\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT components.cpp @ONLY CONTENT [[
#include "tools/scenario/catalog.hpp"

namespace hearsay {

@component_declarations@
void add_model_components(Registry& registry) {
@component_calls@}

}  // namespace hearsay
]])
target_sources(hearsay_scenario PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/components.cpp)
