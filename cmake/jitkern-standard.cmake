# Sets jitkern_standard to the compile feature that jitkern asks of its users.
#
# Most headers need C++17, which Clang before 16 does not default to. But
# kernels.h needs only C++11, so a user who chooses a standard keeps it.

get_directory_property(jitkern_user_options COMPILE_OPTIONS)
if("${CMAKE_CXX_FLAGS} ${jitkern_user_options}" MATCHES "-std=")
  set(jitkern_standard "")
else()
  set(jitkern_standard
      $<$<NOT:$<BOOL:$<TARGET_PROPERTY:CXX_STANDARD>>>:cxx_std_17>)
endif()
