// Quantizes a GGUF file with llama.cpp, whose builds may lack llama-quantize.
#include <iostream>
#include <map>
#include <string>

#include "llama_cpp.h"

int main(int argc, char** argv) {
  const std::map<std::string, llama_ftype> mixes = {
      {"Q4_0", LLAMA_FTYPE_MOSTLY_Q4_0},
      {"Q8_0", LLAMA_FTYPE_MOSTLY_Q8_0},
      {"Q4_K_M", LLAMA_FTYPE_MOSTLY_Q4_K_M}};
  if (argc != 4 || !mixes.contains(argv[3])) {
    std::cerr << "usage: quantize FROM.gguf TO.gguf Q4_0|Q8_0|Q4_K_M\n";
    return 2;
  }
  llm::QuietenLlamaCpp();
  llama_model_quantize_params parameters =
      llama_model_quantize_default_params();
  parameters.ftype = mixes.at(argv[3]);
  return llama_model_quantize(argv[1], argv[2], &parameters) == 0 ? 0 : 1;
}
