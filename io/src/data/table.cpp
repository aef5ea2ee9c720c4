#include <lamina/io/table.hpp>

#include "core/decimals.hpp"
#include "core/spelling.hpp"
#include "core/system.hpp"
#include "data/lines.hpp"
#include "io/csv.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <numeric>

namespace lamina {

using namespace detail;

struct detail::TableCells {
  std::string file;
  char separator = ',';
  std::vector<std::string> names;
  std::vector<CsvRecord> records;

  std::size_t placeOf(std::string_view name) const {
    const auto matches = std::ranges::count(names, name);
    if (matches > 1) fail<FormatError>("{}: {} columns are named {}", file, matches, quote(name));
    if (matches == 0) {
      fail<ValueError>("{}: it has no column {}, only {:.300}{}", file, quote(name),
                       printable(fmt::to_string(fmt::join(names, ", "))), didYouMean(name, names));
    }
    return std::ranges::find(names, name) - names.begin();
  }

  /// Row by row. `parse` gives nothing for a cell that is not what is `wanted`.
  template <class T, class Parse>
  Tensor gather(const std::vector<std::string>& columns, std::string_view wanted, const Parse& parse) const {
    std::vector<std::size_t> places(columns.empty() ? names.size() : 0);
    std::iota(places.begin(), places.end(), 0);
    for (const std::string& name : columns) places.push_back(placeOf(name));
    std::vector<T> values;
    for (const auto& [row, cells] : records) {
      for (const std::size_t place : places) {
        const std::optional<T> value = parse(cells[place]);
        if (!value) {
          fail<FormatError>("{}: row {}, column {}: expected {}, but {}", file, row, quote(names[place]), wanted,
                            cells[place].empty() ? "the cell is empty" : "got " + quote(cells[place]));
        }
        values.push_back(*value);
      }
    }
    return Tensor::of<T>({records.size(), places.size()}, std::move(values));
  }
};

namespace {

template <class T>
std::optional<T> wholeCellAs(std::string_view cell) {
  if (cell.starts_with('+') && !cell.starts_with("+-")) cell.remove_prefix(1);
  T value{};
  std::from_chars_result read{};
  if constexpr (std::floating_point<T>) {
    read = readDecimal(cell, value);
  } else {
    read = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  }
  return read.ec == std::errc() && read.ptr == cell.data() + cell.size() ? std::optional(value) : std::nullopt;
}

std::optional<double> numberIn(std::string cell, bool hasDecimalComma) {
  // Beside decimal commas, a point could only part thousands.
  if (hasDecimalComma && cell.find('.') != std::string::npos) return std::nullopt;
  if (hasDecimalComma) std::ranges::replace(cell, ',', '.');
  const std::optional<double> number = wholeCellAs<double>(cell);
  return number && std::abs(*number) <= std::numeric_limits<float>::max() ? number : std::nullopt;
}

bool hasDecimalCommas(const TableCells& table) {
  const auto hasOne = [](const std::string& cell) {
    return cell.find(',') != std::string::npos && numberIn(cell, true);
  };
  return table.separator == ';' && std::ranges::any_of(table.records, [&](const CsvRecord& record) {
           return std::ranges::any_of(record.cells, hasOne);
         });
}

const CsvRecord* firstRagged(const std::vector<CsvRecord>& records) {
  const auto found = std::ranges::find_if(
      records, [&](const CsvRecord& record) { return record.cells.size() != records[0].cells.size(); });
  return found != records.end() ? &*found : nullptr;
}

char findSeparator(std::string_view text) {
  constexpr std::size_t sampleBytes = 1 << 20;
  std::string parting;  // the first row
  std::string fitting;  // all of them
  for (const char candidate : {',', ';', '\t'}) {
    std::vector<CsvRecord> records = parseCsv(text.substr(0, sampleBytes), candidate).records;
    if (text.size() > sampleBytes && records.size() > 1) records.pop_back();
    if (records.empty() || records[0].cells.size() < 2) continue;
    parting += candidate;
    if (firstRagged(records) == nullptr) fitting += candidate;
  }
  if (fitting.size() > 1) fail<FormatError>("its cells could be parted by {:?} or by {:?}", fitting[0], fitting[1]);
  return (fitting + parting + ',')[0];
}

bool startsWithNames(const TableCells& table) {
  const std::vector<std::string>& first = table.records[0].cells;
  const auto isNumber = [](const std::string& cell) { return numberIn(cell, false) || numberIn(cell, true); };
  if (!std::ranges::all_of(first, isNumber)) return true;
  for (std::size_t place = 0; place < first.size(); ++place) {
    if (first.size() == 1 || first[place] != std::to_string(place)) return false;
  }
  throw FormatError("its first row, 0, 1 and so on, could be a sample or the columns' names: give them other names");
}

TableCells readCells(std::string_view text, const CsvOptions& options) {
  TableCells table;
  constexpr std::string_view hint = "sep=";  // a line that Excel follows
  const bool isHinted = text.starts_with(hint) && text.find_first_of("\r\n") == hint.size() + 1;
  table.separator = options.separator ? *options.separator : isHinted ? text[hint.size()] : findSeparator(text);
  CsvRecords parsed = parseCsv(text.substr(isHinted ? hint.size() + 1 : 0), table.separator);
  table.records = std::move(parsed.records);
  if (parsed.endsInsideQuotes) {
    fail<FormatError>("a quote after row {} is never closed", table.records.empty() ? 0 : table.records.back().row);
  }
  if (table.records.empty()) throw FormatError("the file is empty");
  const std::size_t width = table.records[0].cells.size();
  if (const CsvRecord* ragged = firstRagged(table.records)) {
    fail<FormatError>("row {} has {}, but the first has {}", ragged->row, countOf(ragged->cells.size(), "cell"), width);
  }
  if (options.hasHeader ? *options.hasHeader : startsWithNames(table)) {
    table.names = std::move(table.records[0].cells);
    table.records.erase(table.records.begin());
  }
  while (table.names.size() < width) table.names.push_back(std::to_string(table.names.size()));
  return table;
}

}  // namespace

const std::vector<std::string>& Table::columns() const { return cells_->names; }
std::int64_t Table::rowCount() const { return std::ssize(cells_->records); }

Tensor Table::strings(std::string_view column) const {
  const std::size_t place = cells_->placeOf(column);
  std::vector<std::string> texts;
  for (const CsvRecord& record : cells_->records) texts.push_back(record.cells[place]);
  return Tensor::of({rowCount()}, std::move(texts));
}

Tensor Table::numbers(const std::vector<std::string>& columns) const {
  const bool commas = hasDecimalCommas(*cells_);
  return cells_->gather<float>(
      columns, commas ? "a number with a decimal comma, as others have" : "a number",
      [commas](const std::string& cell) { return std::optional<float>(numberIn(cell, commas)); });
}

Tensor Table::integers(const std::vector<std::string>& columns) const {
  return cells_->gather<std::int64_t>(
      columns, "a whole number", [commas = hasDecimalCommas(*cells_)](const std::string& cell) {
        const std::optional<std::int64_t> exact = wholeCellAs<std::int64_t>(cell);
        const double number = numberIn(cell, commas).value_or(std::numeric_limits<double>::infinity());  // such as 3.0
        return exact || number != std::trunc(number) || std::abs(number) > 0x1p53 ? exact
                                                                                  : static_cast<std::int64_t>(number);
      });
}

Table loadCsv(const std::filesystem::path& path, const CsvOptions& options) {
  const Source source(path);
  auto cells = std::make_shared<TableCells>(reading(source, [&] { return readCells(readText(source), options); }));
  cells->file = printable(utf8Of(path));
  return Table(std::move(cells));
}

}  // namespace lamina
