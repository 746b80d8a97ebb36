pkg_check_modules(COMMON_DEPS REQUIRED IMPORTED_TARGET
                  glib-2.0 libelf libprotobuf-c libxxhash libzstd openssl zlib)

add_library(common STATIC)
add_folder_sources(common)
target_link_libraries(common PUBLIC PkgConfig::COMMON_DEPS m)
