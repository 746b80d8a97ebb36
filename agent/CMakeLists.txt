pkg_check_modules(AGENT_DEPS REQUIRED IMPORTED_TARGET libbpf>=1.0)

add_library(agent STATIC)
add_folder_sources(agent)
add_dependencies(agent bpf_skeleton)
target_link_libraries(agent PUBLIC common PkgConfig::AGENT_DEPS)

add_executable(stacktap-agent main.c)
target_link_libraries(stacktap-agent PRIVATE agent)
