add_executable(minilm main.cc model.cc)
target_link_libraries(minilm PRIVATE jitkern::jitkern)
