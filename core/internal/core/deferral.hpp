// Keeping ops on tensors that hold values from running at once.
#pragma once

#include <lamina/core/tensor.hpp>

namespace lamina::detail {

/// `value` as a tensor that is traced, or a bare type, if `other` is. So ops on it run no sooner than those on that.
Tensor beside(const Tensor& other, const Tensor& value);

/// While it lasts, this thread's ops on tensors that hold values are not run, but recorded beside the `anchor`. Those
/// that give a few integers still run, since they may be sizes that are about to be read. An anchor that
/// holds values lets all ops run again.
class Deferral {
 public:
  explicit Deferral(const Tensor& anchor);
  Deferral(const Deferral&) = delete;
  Deferral& operator=(const Deferral&) = delete;
  ~Deferral();

 private:
  std::shared_ptr<Graph> graph_;
  const std::shared_ptr<Graph>* outer_;
};

}  // namespace lamina::detail
