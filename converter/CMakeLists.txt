pkg_check_modules(CONVERTER_DEPS REQUIRED IMPORTED_TARGET
                  capstone libcurl libdebuginfod libdeflate libdw liblzma yajl)

add_library(converter STATIC)
add_folder_sources(converter ${CMAKE_CURRENT_SOURCE_DIR}/out_of_memory.c)
embed_web_files(converter)
target_link_libraries(converter PUBLIC common PkgConfig::CONVERTER_DEPS)

# The one C++ file reads TOML.
enable_language(CXX)
pkg_check_modules(TRANSFORM_DEPS REQUIRED IMPORTED_TARGET libpcre2-8 tomlplusplus)
add_library(label_file OBJECT transform/label_file.cc)
set_target_properties(label_file PROPERTIES CXX_STANDARD 17)
target_link_libraries(label_file PRIVATE common PkgConfig::TRANSFORM_DEPS)
target_link_libraries(converter PUBLIC PkgConfig::TRANSFORM_DEPS stdc++)
target_sources(converter PRIVATE $<TARGET_OBJECTS:label_file>)

# libiberty, which demangles, has no pkg-config file.
find_library(IBERTY_LIBRARY iberty REQUIRED)
target_link_libraries(converter PUBLIC ${IBERTY_LIBRARY})

add_executable(stacktap main.c)
target_link_libraries(stacktap PRIVATE converter)
# The sanitizers have an allocator of their own, and their own answer to a fault.
if(NOT STACKTAP_SANITIZE)
  target_sources(stacktap PRIVATE out_of_memory.c)
  target_link_libraries(stacktap PRIVATE ${CMAKE_DL_LIBS})
endif()
