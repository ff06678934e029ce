#include "ort.h"

#include <string>

namespace jitkern::onnx {

DType ToDType(int64_t element_type) {
  switch (element_type) {
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT:
      return DType::kF32;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE:
      return DType::kF64;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16:
      return DType::kF16;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16:
      return DType::kBF16;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8:
      return DType::kI8;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8:
      return DType::kU8;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32:
      return DType::kI32;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64:
      return DType::kI64;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL:
      return DType::kBool;
    default:
      throw Error("jitkern lacks the element type " +
                  std::to_string(element_type));
  }
}

Buffer CopyOf(const ConstTensor& tensor) {
  return BufferBuilder(tensor.dtype(), tensor.shape()).Copy(tensor).Build();
}

ConstTensor ViewOf(const Ort::ConstValue& value) {
  const Ort::TensorTypeAndShapeInfo type = value.GetTensorTypeAndShapeInfo();
  return {value.GetTensorRawData(), ToDType(type.GetElementType()),
          type.GetShape()};
}

}  // namespace jitkern::onnx
