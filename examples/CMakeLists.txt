add_subdirectory(minilm)
add_subdirectory(calls)
