find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 REQUIRED)
execute_process(COMMAND ${Python_EXECUTABLE} -c "import numpy; print(numpy.__version__, end='')"
                OUTPUT_VARIABLE numpy_version ERROR_QUIET)
if(pybind11_VERSION VERSION_LESS 2.12 AND numpy_version VERSION_GREATER_EQUAL 2)
  message(FATAL_ERROR "pybind11 ${pybind11_VERSION} garbles the arrays of NumPy ${numpy_version}: use pybind11 2.12 or later")
endif()
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
pybind11_add_module(_core NO_EXTRAS ${sources})
target_link_libraries(_core PRIVATE hearsay_cli)
target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O1>)
install(TARGETS _core LIBRARY DESTINATION hearsay COMPONENT python EXCLUDE_FROM_ALL)

# The package is also laid out in the build folder, for the tests.
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/hearsay)
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} hearsay/*.py*)
foreach(script ${scripts})
  configure_file(${script} ${PROJECT_BINARY_DIR}/python/${script} COPYONLY)
endforeach()

# For tools/package: the bindings for other versions of Python, in wheel-modules. They link the same simulator libraries.
set(HEARSAY_WHEEL_PYTHONS "" CACHE STRING "Further Python interpreters to build the bindings for")
foreach(python ${HEARSAY_WHEEL_PYTHONS})
  execute_process(COMMAND ${python} -I -c "import sysconfig as s; print(s.get_config_var('SOABI'), s.get_path('include'), sep=';', end='')"
                  OUTPUT_VARIABLE abi_and_headers COMMAND_ERROR_IS_FATAL ANY)
  list(POP_FRONT abi_and_headers abi headers)
  set(target _core.${abi})
  if(abi STREQUAL Python_SOABI)
    add_custom_target(${target} ALL ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/wheel-modules
                      COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:_core> ${PROJECT_BINARY_DIR}/wheel-modules/${target}.so)
    add_dependencies(${target} _core)
    continue()
  endif()
  # pybind11's own targets would bring in the headers of the Python that was found above.
  add_library(${target} MODULE ${sources})
  target_include_directories(${target} SYSTEM PRIVATE ${headers} ${pybind11_INCLUDE_DIR})
  target_link_libraries(${target} PRIVATE hearsay_cli)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  set_target_properties(${target} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/wheel-modules)
endforeach()
