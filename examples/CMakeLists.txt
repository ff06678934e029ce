add_subdirectory(minilm)
add_subdirectory(calls)
add_subdirectory(gemm)
add_subdirectory(graph)
