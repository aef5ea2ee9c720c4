#include "boundary.hpp"

#include <lamina/core/settings.hpp>

#include <exception>
#include <new>

namespace lamina::detail {
namespace {

struct LatestFailure {
  std::string message;  ///< Unless there was no memory for one
  lamina_status status = LAMINA_OK;
};

thread_local LatestFailure latestFailure;

lamina_status statusFor(const std::exception& error) {
  if (dynamic_cast<const ValueError*>(&error) != nullptr) return LAMINA_VALUE_ERROR;
  if (dynamic_cast<const ShapeError*>(&error) != nullptr) return LAMINA_SHAPE_ERROR;
  if (dynamic_cast<const FormatError*>(&error) != nullptr) return LAMINA_FORMAT_ERROR;
  return dynamic_cast<const IoError*>(&error) != nullptr ? LAMINA_IO_ERROR : LAMINA_OTHER_ERROR;
}

lamina_dtype dtypeForC(DType dtype) {
  switch (dtype) {
    case DType::Bool: return LAMINA_BOOL;
    case DType::Int32: return LAMINA_INT32;
    case DType::Int64: return LAMINA_INT64;
    case DType::Float32: return LAMINA_FLOAT32;
    case DType::String: break;
  }
  return LAMINA_STRING;
}

}  // namespace

lamina_status noteFailure() noexcept {
  try {
    try {
      throw;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      latestFailure = {error.what(), statusFor(error)};
    } catch (...) {
      latestFailure = {"unknown error", LAMINA_OTHER_ERROR};
    }
  } catch (const std::bad_alloc&) {
    latestFailure.status = LAMINA_MEMORY_ERROR;
  }
  return latestFailure.status;
}

lamina_type typeForC(const Shape& shape, DType dtype) {
  static_assert(Shape::maxRank == LAMINA_MAX_RANK && sizeof(bool) == 1);
  lamina_type type{dtypeForC(dtype), shape.rank(), {}};
  for (int axis = 0; axis < shape.rank(); ++axis) type.shape[axis] = shape[axis].valueOr(LAMINA_UNKNOWN_SIZE);
  return type;
}

}  // namespace lamina::detail

using namespace lamina::detail;

const char* lamina_version() {
  return lamina::version().data();
}  // NOLINT(bugprone-suspicious-stringview-data-usage): a literal

const char* lamina_last_error() {
  return latestFailure.status == LAMINA_MEMORY_ERROR ? "there is not enough memory" : latestFailure.message.c_str();
}

lamina_status lamina_last_status() { return latestFailure.status; }
