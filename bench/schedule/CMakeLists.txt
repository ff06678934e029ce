find_package(CLI11 QUIET)
find_package(nlohmann_json QUIET)
find_package(OpenMP QUIET)
if(NOT (CLI11_FOUND AND nlohmann_json_FOUND AND OpenMP_CXX_FOUND))
  message(STATUS "No CLI11, nlohmann's JSON or OpenMP: the simulation is not built")
  return()
endif()

add_executable(schedule EXCLUDE_FROM_ALL main.cc models.cc simulation.cc)
target_link_libraries(schedule PRIVATE
  jitkern_internal CLI11::CLI11 nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX)
