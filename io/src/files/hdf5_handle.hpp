// What reading and writing HDF5 share.
#pragma once

#include <lamina/core/dtype.hpp>

#include <hdf5.h>

#include <mutex>
#include <string_view>
#include <utility>

namespace lamina::detail::hdf5 {

/// Gives this thread the library, which may not be thread-safe, and keeps it from printing its errors.
class Lock {
 public:
  Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock();

 private:
  std::unique_lock<std::recursive_mutex> lock_;
  H5E_auto2_t printer_ = nullptr;
  void* printerData_ = nullptr;
};

/// Throws FormatError with the library's reason for the failure just before.
[[noreturn]] void refuse();

template <class Status>
Status check(Status status) {
  if (status < 0) refuse();
  return status;
}

/// Owns an identifier of any kind.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(check(id)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&&) = delete;
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

hid_t nativeType(DType dtype);

}  // namespace lamina::detail::hdf5
