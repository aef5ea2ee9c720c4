#include "io/csv.hpp"

#include <csv.h>

#include <algorithm>
#include <memory>
#include <new>
#include <utility>

namespace lamina::detail {
namespace {

struct CsvCollector {
  static void addCell(void* text, std::size_t size, void* collector) {
    static_cast<CsvCollector*>(collector)->cells.emplace_back(static_cast<const char*>(text), size);
  }

  static void endRecord(int terminator, void* collector) {
    CsvCollector& self = *static_cast<CsvCollector*>(collector);
    const bool followsReturn = std::exchange(self.latestTerminator, terminator) == '\r';
    if (followsReturn && terminator == '\n' && self.cells.empty()) return;
    ++self.rows;
    std::vector<std::string> cells = std::exchange(self.cells, {});
    if (std::ranges::count(cells, "") != std::ssize(cells)) self.records.push_back({self.rows, std::move(cells)});
  }

  std::vector<CsvRecord> records;
  std::vector<std::string> cells;
  std::int64_t rows = 0;
  int latestTerminator = 0;
};

}  // namespace

CsvRecords parseCsv(std::string_view text, char separator) {
  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL | CSV_APPEND_NULL);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> owner(&parser, csv_free);
  csv_set_delim(&parser, separator);
  csv_set_blk_size(&parser, std::max<std::size_t>(text.size() / 16, 256));  // by which a cell's buffer grows
  CsvCollector collector;
  if (csv_parse(&parser, text.data(), text.size(), CsvCollector::addCell, CsvCollector::endRecord, &collector) !=
      text.size()) {
    throw std::bad_alloc();
  }
  csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_APPEND_NULL);  // only now, as a cell such as 5" is harmless
  const bool isCutShort = csv_fini(&parser, CsvCollector::addCell, CsvCollector::endRecord, &collector) != 0;
  return {std::move(collector.records), isCutShort};
}

std::string csvField(std::string text, char separator) {
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, 1, '\'');
  if (text.find_first_of(std::string{separator, '"', '\n', '\r'}) == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace lamina::detail
