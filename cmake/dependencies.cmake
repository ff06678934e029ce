# Sets jitkern_xbyak and jitkern_cpuinfo to targets, the parent project's if it
# has them.

if(TARGET xbyak::xbyak)
  set(jitkern_xbyak xbyak::xbyak)
else()
  find_path(XBYAK_INCLUDE_DIR xbyak/xbyak.h REQUIRED)
  add_library(jitkern_xbyak INTERFACE IMPORTED)
  target_include_directories(jitkern_xbyak INTERFACE ${XBYAK_INCLUDE_DIR})
  set(jitkern_xbyak jitkern_xbyak)
endif()

if(TARGET cpuinfo::cpuinfo)
  set(jitkern_cpuinfo cpuinfo::cpuinfo)
elseif(TARGET cpuinfo)
  set(jitkern_cpuinfo cpuinfo)
else()
  # Debian's CMake config for cpuinfo is broken, even under QUIET.
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(jitkern_libcpuinfo REQUIRED IMPORTED_TARGET libcpuinfo)
  set(jitkern_cpuinfo PkgConfig::jitkern_libcpuinfo)
endif()
