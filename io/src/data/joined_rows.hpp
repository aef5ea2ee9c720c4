#pragma once

#include "models/rows.hpp"

#include <functional>
#include <string>
#include <vector>

namespace lamina::detail {

/// The rows of several files, one after another. Only one file is open at a time.
class JoinedRows final : public Rows {
 public:
  struct Part {
    std::string name;
    TensorType type;  ///< What is expected of it, which is checked when it is opened
    std::function<RowsPtr()> open;
  };

  /// Numbers become `numberType`. Throws ShapeError if the parts' rows are not alike.
  JoinedRows(std::vector<Part> parts, DType numberType);

  Tensor read(std::int64_t first, std::int64_t count) override;
  bool readsInAnyOrder() const override { return false; }

 private:
  Rows& opened(std::size_t part);

  std::vector<Part> parts_;
  std::vector<std::int64_t> ends_;
  std::size_t openPart_ = 0;
  RowsPtr open_;
};

}  // namespace lamina::detail
