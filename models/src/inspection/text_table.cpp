#include "inspection/text_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

namespace lamina::detail {
namespace {

constexpr std::size_t gap = 2;
constexpr std::size_t unlimited = std::string::npos;

/// In a terminal's columns, which is how fmt pads.
std::size_t widthOf(std::string_view text) {
  const std::size_t ample = 2 * text.size();
  return ample - (fmt::formatted_size("{:{}}", text, ample) - text.size());
}

/// Removes as many whole characters as fit from the start of `text`, but at least one, and gives them.
std::string takeColumns(std::string_view& text, std::size_t width) {
  std::size_t end = 0;
  for (std::size_t next = 1; next <= text.size(); ++next) {
    if (next < text.size() && (static_cast<unsigned char>(text[next]) & 0xC0U) == 0x80U) continue;
    if (end > 0 && widthOf(text.substr(0, next)) > width) break;
    end = next;
  }
  return std::string(std::exchange(text, text.substr(end)).substr(0, end));
}

std::vector<std::string> fillLines(const std::vector<std::string>& items, std::string_view comma, std::size_t width) {
  std::vector<std::string> lines;
  std::size_t used = 0;
  for (const std::string& item : items) {
    const std::string word = &item == &items.back() ? item : item + std::string(comma);
    if (!lines.empty() && (used += 1 + widthOf(word)) <= width) {
      lines.back() += ' ' + word;
      continue;
    }
    std::string_view rest = word;
    do {
      lines.push_back(width == unlimited ? std::string(std::exchange(rest, {})) : takeColumns(rest, width));
    } while (!rest.empty());
    used = widthOf(lines.back());
  }
  return lines;
}

std::string styled(const std::string& text, const fmt::text_style& style, bool color) {
  return color && !text.empty() ? fmt::format(style, "{}", text) : text;
}

std::size_t totalOf(const std::vector<std::size_t>& widths) {
  return std::reduce(widths.begin(), widths.end()) + gap * (widths.size() - 1);
}

}  // namespace

TextTable::TextTable(std::vector<Row> rows, std::vector<bool> holdsNumbers)
    : rows_(std::move(rows)), holdsNumbers_(std::move(holdsNumbers)) {}

TextTable::Widths TextTable::measure(bool joinsItems) const {
  constexpr std::size_t widestColumn = 64;  // so that one huge name does not pad every row
  Widths widths(holdsNumbers_.size());
  for (const Row& row : rows_) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      const std::vector<std::string>& items = row.cells[column].items;
      for (const std::string& item : joinsItems ? fillLines(items, ",", unlimited) : items) {
        const std::size_t comma = !joinsItems && items.size() > 1 ? 1 : 0;
        widths[column] = std::max(widths[column], std::min(widthOf(item) + comma, widestColumn));
      }
    }
  }
  return widths;
}

std::size_t TextTable::unbrokenWidth() const { return totalOf(measure(false)); }

TextTable::Widths TextTable::fit(std::size_t width) const {
  constexpr std::size_t narrowest = 2;
  Widths widths = measure(true);
  // The widest column gives way: first between its items, and only then inside them.
  for (const Widths& least : {measure(false), Widths(widths.size(), narrowest)}) {
    const auto canSpare = [&](std::size_t column) {
      return holdsNumbers_[column] || widths[column] <= least[column] ? 0 : widths[column];
    };
    while (totalOf(widths) > width) {
      const std::size_t widest = std::ranges::max(std::views::iota(std::size_t{0}, widths.size()), {}, canSpare);
      if (canSpare(widest) == 0) break;
      --widths[widest];
    }
  }
  return widths;
}

std::string TextTable::formatRow(const Row& row, const Widths& widths, bool wraps, bool color) const {
  std::vector<std::string> lines;
  std::vector<std::size_t> ends;
  std::size_t start = 0;
  for (std::size_t column = 0; column < widths.size(); start += widths[column++] + gap) {
    const Cell& cell = row.cells[column];
    const std::vector<std::string> parts = fillLines(cell.items, ",", wraps ? widths[column] : unlimited);
    lines.resize(std::max(lines.size(), parts.size()));
    ends.resize(lines.size());
    for (std::size_t line = 0; line < parts.size(); ++line) {
      const std::size_t used = widthOf(parts[line]);
      const std::size_t wanted = start + (holdsNumbers_[column] ? widths[column] - used : 0);
      const std::size_t at = std::max(wanted, ends[line] == 0 ? 0 : ends[line] + gap);
      lines[line].append(at - ends[line], ' ') += styled(parts[line], cell.style, color);
      ends[line] = at + used;
    }
  }
  for (const std::string& part : fillLines(row.footnote.items, ",", totalOf(widths) - gap)) {
    lines.push_back(std::string(gap, ' ') + styled(part, row.footnote.style, color));
  }
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

std::string TextTable::format(std::size_t width, bool color) const {
  const Widths widths = fit(width == 0 ? unlimited : width);
  std::string text;
  for (const Row& row : rows_) {
    text += formatRow(row, widths, width != 0, color);
    if (&row == &rows_.front()) text += std::string(totalOf(widths), '-') + '\n';
  }
  return text;
}

std::string wrapWords(std::string_view text, std::size_t width) {
  std::vector<std::string> words;
  for (const auto word : std::views::split(text, ' ')) words.emplace_back(word.begin(), word.end());
  return fmt::to_string(fmt::join(fillLines(words, "", width == 0 ? unlimited : width), "\n"));
}

}  // namespace lamina::detail
