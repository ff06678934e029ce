if(TARGET jitkern_cli)
  add_test(NAME cli COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh
           $<TARGET_FILE:jitkern_cli> ${PROJECT_SOURCE_DIR})
endif()
