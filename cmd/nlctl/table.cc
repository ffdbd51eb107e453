#include "cmd/nlctl/table.h"

#include <fmt/format.h>
#include <utf8.h>
#include <utf8proc.h>

#include <algorithm>
#include <utility>

#include "base/strings.h"

namespace nlc::nlctl {

size_t DisplayWidth(std::string_view text) {
  size_t width = 0;
  for (const char32_t rune : utf8::utf8to32(Printable(text))) {
    width += utf8proc_charwidth(static_cast<utf8proc_int32_t>(rune));
  }
  return width;
}

std::string Shortened(std::string_view text, size_t most) {
  std::u32string runes = utf8::utf8to32(Printable(text));
  if (runes.size() > most) runes.replace(most * 2 / 3, runes.size() - most + 1, U"…");
  return utf8::utf32to8(runes);
}

void Table::Add(Row row) {
  for (Cell& cell : row) cell.text = Printable(cell.text);
  LeaveRoomFor(row);
  rows_.push_back(std::move(row));
}

void Table::LeaveRoomFor(const Row& row) {
  widths_.resize(std::max(widths_.size(), row.size()));
  for (size_t i = 0; i < row.size(); ++i) {
    widths_[i] = std::max(widths_[i], DisplayWidth(row[i].text));
  }
}

void Table::Flush() {
  constexpr size_t kGap = 3;
  for (const Row& row : std::exchange(rows_, {})) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const Cell& cell = row[i];
      line += colour_ && cell.colour != Colour::kNone
                  ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(cell.colour), cell.text)
                  : cell.text;
      if (i + 1 < row.size()) line.append(widths_[i] - DisplayWidth(cell.text) + kGap, ' ');
    }
    out_ << line << '\n';
  }
  out_.flush();
}

void Table::EndColumns() {
  Flush();
  widths_.clear();
}

void Table::BeginSection() {
  EndColumns();
  out_ << '\n';
}

}  // namespace nlc::nlctl
