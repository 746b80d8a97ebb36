pkg_check_modules(CONVERTER_DEPS REQUIRED IMPORTED_TARGET
                  libcurl libdebuginfod libdeflate libdw liblzma yajl)

add_library(converter STATIC)
add_folder_sources(converter)
embed_web_files(converter)
target_link_libraries(converter PUBLIC common PkgConfig::CONVERTER_DEPS m)

# libiberty, which demangles, has no pkg-config file.
find_library(IBERTY_LIBRARY iberty REQUIRED)
target_link_libraries(converter PUBLIC ${IBERTY_LIBRARY})

add_executable(stacktap main.c)
target_link_libraries(stacktap PRIVATE converter)
