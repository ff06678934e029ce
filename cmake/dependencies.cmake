# Sets jitkern_xbyak and jitkern_cpuinfo to targets, the parent project's if it
# has them.

# Stops unless `variable` says that `what` was found.
function(jitkern_require variable what command)
  if(NOT ${variable})
    message(FATAL_ERROR "jitkern needs ${what}, which was not found. "
                        "On Debian or Ubuntu:\n  ${command}\n")
  endif()
endfunction()

if(TARGET xbyak::xbyak)
  set(jitkern_xbyak xbyak::xbyak)
else()
  find_path(XBYAK_INCLUDE_DIR xbyak/xbyak.h)
  jitkern_require(XBYAK_INCLUDE_DIR Xbyak "apt install libxbyak-dev")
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
  find_package(PkgConfig)
  jitkern_require(PKG_CONFIG_FOUND pkg-config "apt install pkgconf")
  pkg_check_modules(jitkern_libcpuinfo IMPORTED_TARGET libcpuinfo)
  jitkern_require(jitkern_libcpuinfo_FOUND cpuinfo "apt install libcpuinfo-dev")
  set(jitkern_cpuinfo PkgConfig::jitkern_libcpuinfo)
endif()
