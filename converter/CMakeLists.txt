pkg_check_modules(CONVERTER_DEPS REQUIRED IMPORTED_TARGET libdw liblzma)

add_library(converter STATIC)
add_folder_sources(converter)
target_link_libraries(converter PUBLIC common PkgConfig::CONVERTER_DEPS m)
