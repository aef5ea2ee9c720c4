// Columns of text for a terminal.
#pragma once

#include <fmt/color.h>

#include <cstddef>
#include <string>
#include <vector>

namespace lamina::detail {

class TextTable {
 public:
  struct Cell {
    std::vector<std::string> items;  ///< Printable. They get commas between them, where a line may break
    fmt::text_style style{};
  };

  struct Row {
    std::vector<Cell> cells;
    Cell footnote{};  ///< Goes on lines of its own, under the row
  };

  /// The first row is the heading. Numbers stand to the right, and are never broken.
  TextTable(std::vector<Row> rows, std::vector<bool> holdsNumbers);

  /// The least in which no item is broken.
  std::size_t unbrokenWidth() const;
  /// A `width` of 0 means any.
  std::string format(std::size_t width, bool color) const;

 private:
  using Widths = std::vector<std::size_t>;

  Widths measure(bool joinsItems) const;
  Widths fit(std::size_t width) const;
  std::string formatRow(const Row& row, const Widths& widths, bool wraps, bool color) const;

  std::vector<Row> rows_;
  std::vector<bool> holdsNumbers_;
};

/// Breaks text into lines of at most `width` columns, at spaces where it can.
std::string wrapWords(std::string_view text, std::size_t width);

}  // namespace lamina::detail
