#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lamina::detail {

struct CsvRecord {
  std::int64_t row;  ///< From 1, with the blank ones
  std::vector<std::string> cells;
};

struct CsvRecords {
  std::vector<CsvRecord> records;  ///< Without those whose cells are all empty
  bool endsInsideQuotes = false;
};

CsvRecords parseCsv(std::string_view text, char separator);

/// Text as a cell, which a spreadsheet will not take for a formula.
std::string csvField(std::string text, char separator = ',');

}  // namespace lamina::detail
