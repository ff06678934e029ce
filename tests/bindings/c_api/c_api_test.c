/* The C API, from C99. */
#include "jitkern/c_api.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int failures = 0;

static void check(int holds, int line) {
  if (holds) return;
  printf("line %d failed; the last error is: %s\n", line, jk_last_error());
  ++failures;
}

#define CHECK(condition) check(condition, __LINE__)
#define REFUSES(call, code, words) \
  CHECK((call) == (code) && strstr(jk_last_error(), words) != NULL)

static void test_catalog(void) {
  char version[32];
  jk_kernel_info info;
  jk_attribute attribute;
  snprintf(version, sizeof(version), "%d.%d.%d", JITKERN_VERSION_MAJOR,
           JITKERN_VERSION_MINOR, JITKERN_VERSION_PATCH);
  CHECK(strcmp(jk_version(), version) == 0);
  CHECK(jk_kernel_count() >= 32);
  for (size_t i = 0; i < jk_kernel_count(); ++i) {
    CHECK(jk_kernel_at(i, &info) == JK_OK && info.id == (int)i + 1);
  }
  REFUSES(jk_kernel_at(jk_kernel_count(), &info), JK_OUT_OF_RANGE, "index");
  CHECK(jk_find_kernel("layer_norm", &info) == JK_OK);
  CHECK(strcmp(info.name, "LayerNorm") == 0 && info.input_count == 3);
  CHECK(jk_kernel_attribute("gru_h1", 1, &attribute) == JK_OK);
  CHECK(strcmp(attribute.name, "act_cand") == 0 &&
        strcmp(attribute.text, "tanh") == 0 && attribute.number == JK_TANH);
  CHECK(strcmp(info.signature,
               "x[..., n], scale?[n], bias?[n] -> "
               "out[..., n], mean?[...], var?[...]") == 0);
  REFUSES(jk_kernel_attribute("gru_h1", 2, &attribute), JK_OUT_OF_RANGE,
          "index = 2 is not below 2");
  REFUSES(jk_find_kernel("sofmax", &info), JK_NOT_FOUND, "mean Softmax?");
  REFUSES(jk_find_kernel(NULL, &info), JK_INVALID_ARGUMENT, "name is null");
}

static void test_calls(void) {
  float x[] = {1, 2, 3, 6};
  float y[4] = {0};
  jk_tensor input = {x, JK_F32, 2, {2, 2}};
  jk_tensor output = {y, JK_BOOL, 0, {0}};
  const jk_attribute average = {"type", 0, "avg"};
  CHECK(jk_infer_outputs("seq_pool", &input, 1, &output, 1, NULL, 0) == JK_OK);
  CHECK(output.dtype == JK_F32 && output.rank == 1 && output.shape[0] == 2);
  CHECK(jk_call("seq_pool", &input, 1, &output, 1, &average, 1) == JK_OK);
  CHECK(y[0] == 2 && y[1] == 4);

  const jk_tensor ones[] = {
      {x, JK_F32, 1, {1}}, {NULL, 0, 0, {0}}, {x + 3, JK_F32, 1, {1}}};
  const jk_tensor normalised = {y, JK_F32, 1, {1}};
  CHECK(jk_call("layer_norm", ones, 3, &normalised, 1, NULL, 0) == JK_OK &&
        y[0] == 6);

  int64_t index = 2;
  const jk_tensor lookup[] = {input, {&index, JK_I64, 2, {1, 1}}};
  REFUSES(jk_call("emb_seq_pool", lookup, 2, &output, 1, NULL, 0),
          JK_OUT_OF_RANGE, "idx[0] = 2");
  REFUSES(jk_call("relu", NULL, 1, &output, 1, NULL, 0), JK_INVALID_ARGUMENT,
          "inputs is null");
  input.dtype = JK_U8;
  REFUSES(jk_call("relu", &input, 1, &output, 1, NULL, 0), JK_INVALID_ARGUMENT,
          "has dtype u8");
  input.dtype = 99;
  REFUSES(jk_call("relu", &input, 1, &output, 1, NULL, 0), JK_INVALID_ARGUMENT,
          "dtype = 99 is not a jk_dtype");
  input.rank = 9;
  REFUSES(jk_call("relu", &input, 1, &output, 1, NULL, 0), JK_INVALID_ARGUMENT,
          "rank = 9");
}

static void test_functions(void) {
  jk_function function;
  double x[] = {1, 2, 3, 4};
  double y[] = {10, 20};
  CHECK(jk_lookup("add", JK_F64, 2, &function) == JK_OK);
  ((void (*)(const double*, const double*, double*, int))function)(x, y, y, 2);
  CHECK(y[0] == 11 && y[1] == 22);

  const jk_seq_pool_attr pool = {1, JK_POOL_AVG, 4};
  CHECK(jk_lookup_seq_pool(JK_F64, &pool, &function) == JK_OK);
  ((void (*)(const double*, double*, const jk_seq_pool_attr*))function)(x, y,
                                                                        &pool);
  CHECK(y[0] == 2.5);

  const jk_gru_attr gru_attr = {1, JK_IDENTITY, JK_RELU};
  jk_gru gru = {x + 1, NULL, y};
  CHECK(jk_lookup_gru("gru_h1", JK_F64, &gru_attr, &function) == JK_OK);
  ((void (*)(jk_gru*, const jk_gru_attr*))function)(&gru, &gru_attr);
  CHECK(y[0] == 8);

  const jk_lstm_attr lstm_attr = {1, JK_IDENTITY, JK_RELU, JK_IDENTITY, 1};
  jk_lstm lstm = {x, NULL, y, y + 1, x, NULL};
  CHECK(jk_lookup_lstm("lstm_c1h1", JK_F64, &lstm_attr, &function) == JK_OK);
  ((void (*)(jk_lstm*, const jk_lstm_attr*))function)(&lstm, &lstm_attr);
  CHECK(y[0] == 2 && y[1] == 20);

  REFUSES(jk_lookup("sgd", JK_F32, 4, &function), JK_INVALID_ARGUMENT,
          "use jk_call");
  CHECK(function == NULL);
  REFUSES(jk_lookup("matmul", JK_F32, 4, &function), JK_INVALID_ARGUMENT,
          "use jk_lookup_matmul");
  REFUSES(jk_lookup("add", JK_F32, -1, &function), JK_INVALID_ARGUMENT,
          "n = -1");
  REFUSES(jk_lookup("add", JK_F32, INT64_C(1) << 31, &function),
          JK_INVALID_ARGUMENT, "2147483648");
  REFUSES(jk_lookup("add", JK_I8, 1, &function), JK_INVALID_ARGUMENT, "dtype");
  REFUSES(jk_lookup_matmul(JK_F32, NULL, &function), JK_INVALID_ARGUMENT,
          "attr is null");
}

static void test_packed_product(void) {
  const float a[] = {1, 10};
  const float b[] = {1, 2, 3, 4, 5, 6};
  float c[3];
  size_t elements = 0;
  jk_function function;
  CHECK(jk_packed_weights_size(JK_F32, 3, 2, &elements) == JK_OK);
  const jk_matmul_attr attr = {1, 3, 2, malloc(elements * sizeof(float))};
  CHECK(jk_pack_weights(JK_F32, b, attr.packed_weight, 3, 2) == JK_OK);
  CHECK(jk_lookup_matmul(JK_F32, &attr, &function) == JK_OK);
  ((void (*)(const float*, const float*, float*,
             const jk_matmul_attr*))function)(a, NULL, c, &attr);
  CHECK(c[0] == 41 && c[1] == 52 && c[2] == 63);
  free(attr.packed_weight);
  REFUSES(jk_pack_weights(JK_F32, b, NULL, 3, 2), JK_INVALID_ARGUMENT,
          "dst is null");
}

static void run_backwards(void* pool, int count, void (*task)(void*, int),
                          void* work) {
  *(int*)pool += count;
  while (count-- > 0) task(work, count);
}

static void test_gemm(void) {
  enum { kM = 128, kN = 256, kK = 64 };
  static float a[kM * kK], bias[kN], scales[kN], c[kM * kN];
  static int8_t b[kN * kK];
  for (size_t i = 0; i < kM; ++i) a[i * kK] = (float)i;
  for (size_t j = 0; j < kN; ++j) {
    b[j * kK] = (int8_t)(j % 3 - 1);
    scales[j] = 4;
    bias[j] = 1;
  }
  jk_gemm_desc desc = JK_GEMM_DESC;
  desc.n = kN;
  desc.k = kK;
  desc.weights = JK_I8;
  desc.transpose_b = desc.bias = 1;
  desc.activation = "relu";
  jk_gemm* gemm;
  jk_packed_weights* packed;
  const jk_tensor weights = {b, JK_I8, 2, {kN, kK}};
  CHECK(jk_gemm_create(&desc, &gemm) == JK_OK);
  CHECK(jk_gemm_pack(gemm, &weights, scales, &packed) == JK_OK);

  int tasks = 0;
  const jk_executor executor = {2, run_backwards, &tasks};
  jk_gemm_args args = JK_GEMM_ARGS;
  args.m = kM;
  args.a = a;
  args.packed = packed;
  args.c = c;
  REFUSES(jk_gemm_run(gemm, &args, NULL), JK_INVALID_ARGUMENT, "bias");
  args.bias = bias;
  CHECK(jk_gemm_run(gemm, &args, &executor) == JK_OK && tasks > 1);
  int wrong = 0;
  for (int i = 0; i < kM * kN; ++i) {
    const int sum = i / kN * 4 * (i % kN % 3 - 1) + 1;
    wrong += c[i] != (float)(sum > 0 ? sum : 0);
  }
  CHECK(wrong == 0);
  jk_packed_weights_destroy(packed);
  jk_gemm_destroy(gemm);

  desc.activation = "sigmod";
  REFUSES(jk_gemm_create(&desc, &gemm), JK_NOT_FOUND, "mean VSigmoid?");
  desc.activation = "softmax";
  REFUSES(jk_gemm_create(&desc, &gemm), JK_INVALID_ARGUMENT, "activation");
  CHECK(gemm == NULL);
}

static void test_graph(void) {
  float b[] = {1, 2}, x[] = {1, -5, 3, 4}, y[] = {0, 0};
  const jk_named_tensor input = {"x", {NULL, JK_F32, 2, {JK_DYNAMIC, 2}}};
  const jk_named_tensor constant = {"b", {b, JK_F32, 1, {2}}};
  const char* const output = "y";
  jk_graph_desc desc = {
      "y = row_sum(relu(x + b))", &input, 1, &constant, 1, &output, 1};
  jk_program* program = NULL;
  CHECK(jk_program_create(&desc, &program) == JK_OK);

  const jk_tensor in = {x, JK_F32, 2, {2, 2}};
  jk_tensor out = {y, JK_F64, 0, {0}};
  size_t size = 1;
  CHECK(jk_program_infer_outputs(program, &in, 1, &out, 1) == JK_OK);
  CHECK(out.rank == 2 && out.shape[0] == 2 && out.shape[1] == 1);
  CHECK(jk_program_workspace_size(program, &in, 1, &size) == JK_OK);
  CHECK(size == 0);
  CHECK(jk_program_run(program, &in, 1, &out, 1, NULL, NULL, 0) == JK_OK);
  CHECK(y[0] == 2 && y[1] == 10);
  REFUSES(jk_program_run(program, &out, 1, &out, 1, NULL, NULL, 0),
          JK_INVALID_ARGUMENT, "input x has shape [2, 1]");

  char text[8];
  CHECK(jk_program_explain(program, text, sizeof(text), &size) == JK_OK);
  CHECK(strcmp(text, "input x") == 0 && size > sizeof(text));
  jk_program_destroy(program);

  desc.text = "y = x +";
  REFUSES(jk_program_create(&desc, &program), JK_INVALID_ARGUMENT, "column 8");
  CHECK(program == NULL);
}

static void test_quantized(void) {
  jk_gemm_desc desc = JK_GEMM_DESC;
  desc.n = 1, desc.k = 32, desc.activation = "relu";
  jk_gemm_mode mode = JK_GEMM_MODE;
  mode.format = "q4_0", mode.compute = JK_I8, mode.gated = 1;
  jk_gemm* gemm = NULL;
  CHECK(jk_gemm_create_with(&desc, &mode, &gemm) == JK_OK);
  unsigned char block[18] = {0, 0x38};
  memset(block + 2, 0x9c, 16);
  jk_packed_weights* packed = NULL;
  REFUSES(jk_gemm_pack_blocks(gemm, block, 17, NULL, &packed),
          JK_INVALID_ARGUMENT, "bytes = 17");
  CHECK(jk_gemm_pack_blocks(gemm, block, 18, NULL, &packed) == JK_OK);
  float a[32], c = 0;
  CHECK(jk_packed_weights_read_row(packed, 0, a) == JK_OK && a[0] == 2 &&
        a[31] == 0.5);
  const jk_tensor row = {a, JK_F32, 2, {32, 1}};
  jk_packed_weights* gate = NULL;
  CHECK(jk_gemm_pack_with(gemm, &row, NULL, NULL, &gate) == JK_OK);

  jk_gemm_args args = JK_GEMM_ARGS;
  args.m = 1, args.a = a, args.packed = packed, args.c = &c;
  jk_gemm_extras extras = JK_GEMM_EXTRAS;
  CHECK(jk_gemm_workspace_size(gemm, &args, &extras.workspace_bytes) == JK_OK);
  extras.workspace = malloc(extras.workspace_bytes), extras.gate = gate;
  CHECK(jk_gemm_run_with(gemm, &args, &extras, NULL) == JK_OK);
  CHECK(c > 67.9 * 67.9 && c < 68.1 * 68.1);
  free(extras.workspace);
  jk_packed_weights_destroy(gate);
  jk_packed_weights_destroy(packed);
  jk_gemm_destroy(gemm);

  mode.format = "groups4", mode.group_size = 32;
  CHECK(jk_gemm_create_with(&desc, &mode, &gemm) == JK_OK);
  const jk_tensor codes = {block + 2, JK_U8, 1, {16}},
                  scales = {a, JK_F32, 1, {1}};
  CHECK(jk_gemm_pack_groups(gemm, &codes, &scales, NULL, NULL, &packed) ==
        JK_OK);
  CHECK(jk_packed_weights_read_row(packed, 0, a) == JK_OK && a[0] == 8 &&
        a[1] == 2);
  jk_packed_weights_destroy(packed);
  jk_gemm_destroy(gemm);
  mode.struct_size = 0;
  REFUSES(jk_gemm_create_with(&desc, &mode, &gemm), JK_INVALID_ARGUMENT,
          "struct_size");
}

static void test_integer_gemm(void) {
  jk_gemm_desc desc = JK_GEMM_DESC;
  desc.n = 1, desc.k = 2;
  jk_integer_gemm* gemm = NULL;
  CHECK(jk_integer_gemm_create(&desc, &gemm) == JK_OK);
  int8_t weights[] = {127, 127};
  const jk_tensor b = {weights, JK_I8, 2, {2, 1}};
  jk_packed_weights* packed = NULL;
  CHECK(jk_integer_gemm_pack(gemm, &b, NULL, NULL, NULL, &packed) == JK_OK);
  const uint8_t a[] = {255, 255};
  int32_t sum = 0;
  size_t bytes = 0;
  jk_gemm_args args = JK_GEMM_ARGS;
  args.m = 1, args.packed = packed;
  jk_integer_args integers = JK_INTEGER_ARGS;
  integers.codes = a, integers.sums = &sum;
  CHECK(jk_integer_gemm_workspace_size(gemm, &args, &bytes) == JK_OK &&
        bytes > 0);
  CHECK(jk_integer_gemm_run(gemm, &args, &integers, NULL, NULL) == JK_OK &&
        sum == 64770);
  jk_packed_weights_destroy(packed);
  jk_integer_gemm_destroy(gemm);
}

int main(void) {
  test_catalog();
  test_calls();
  test_functions();
  test_packed_product();
  test_gemm();
  test_quantized();
  test_integer_gemm();
  test_graph();
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
