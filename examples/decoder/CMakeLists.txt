add_executable(decoder_layer decoder_layer.cc)
target_link_libraries(decoder_layer PRIVATE jitkern::jitkern)
add_test(NAME example.decoder_layer COMMAND decoder_layer)
