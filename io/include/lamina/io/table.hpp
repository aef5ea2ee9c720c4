// Tables in CSV files.
#pragma once

#include <lamina/core/tensor.hpp>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lamina::detail {
struct TableCells;
}  // namespace lamina::detail

LAMINA_BEGIN_PUBLIC
namespace lamina {

struct CsvOptions {
  /// By default it is whichever of the comma, the semicolon and the tab gives all the rows as many cells.
  std::optional<char> separator{};
  /// By default the first row has the names, unless it is all numbers. Without names, columns are "0", "1" and so on.
  std::optional<bool> hasHeader{};
};

/// Columns of text, by name. Asking for one that it lacks throws ValueError. A cell that is not what was asked for
/// throws FormatError, with its row as a spreadsheet counts it, and its column.
class Table {
 public:
  const std::vector<std::string>& columns() const;
  std::int64_t rowCount() const;

  /// Of the shape (rows).
  Tensor strings(std::string_view column) const;

  /// As float32, of the shape (rows, columns). Without any names it takes all the columns. An empty cell is an error.
  Tensor numbers(const std::vector<std::string>& columns = {}) const;
  /// The same as int64, for ids that a float would round.
  Tensor integers(const std::vector<std::string>& columns = {}) const;

 private:
  friend Table loadCsv(const std::filesystem::path& path, const CsvOptions& options);

  explicit Table(std::shared_ptr<const detail::TableCells> cells) : cells_(std::move(cells)) {}

  std::shared_ptr<const detail::TableCells> cells_;
};

/// Reads UTF-8, with or without a byte order mark, and with any line endings. Blank rows are left out. Where semicolons
/// part the cells, numbers may have decimal commas.
Table loadCsv(const std::filesystem::path& path, const CsvOptions& options = {});

}  // namespace lamina
LAMINA_END_PUBLIC
