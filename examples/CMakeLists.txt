add_subdirectory(minilm)
