# Builds the pages' styles and scripts, the shipped scenarios and the font of the PDFs, into hearsay_scenario: see tools/scenario/embedded.hpp.
find_file(HEARSAY_FONT NAMES DejaVuSans.ttf PATHS ${CMAKE_PREFIX_PATH} $ENV{CONDA_PREFIX} /usr/share
          PATH_SUFFIXES fonts fonts/truetype/dejavu fonts/dejavu fonts/dejavu-sans-fonts fonts/TTF
          lib/python3.11/site-packages/matplotlib/mpl-data/fonts/ttf REQUIRED
          DOC "A TrueType font with Greek letters and superscripts")
file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} pages/* ${PROJECT_SOURCE_DIR}/scenarios/*)
list(TRANSFORM names PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE files)
list(APPEND names font.ttf)
list(APPEND files ${HEARSAY_FONT})

foreach(name file IN ZIP_LISTS names files)
  string(MAKE_C_IDENTIFIER "hearsay_${name}" symbol)
  string(APPEND bytes "${symbol}: .incbin \"${file}\"\n${symbol}_end:\n")
  string(APPEND declarations "extern \"C\" [[gnu::visibility(\"hidden\")]] const char ${symbol}[], ${symbol}_end[];\n")
  string(APPEND entries "        {\"${name}\", {${symbol}, ${symbol}_end}},\n")
endforeach()
file(CONFIGURE OUTPUT embedded_files.cpp @ONLY CONTENT [[
#include "tools/scenario/embedded.hpp"
asm(R"(.pushsection .rodata
@bytes@.popsection)");
@declarations@
const std::map<std::string_view, std::string_view>& hearsay::embedded_files() {
    static const std::map<std::string_view, std::string_view> files{
@entries@    };
    return files;
}
]])
target_sources(hearsay_scenario PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            OBJECT_DEPENDS "${files}")
