#include "cmd/nlctl/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/strings.h"

namespace nlc::nlctl {
namespace {

size_t CountCharacters(std::string_view utf8) {
  return std::count_if(utf8.begin(), utf8.end(),
                       [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; });
}

}  // namespace

void Table::Add(Row row) {
  for (Cell& cell : row) cell.text = Printable(cell.text);
  LeaveRoomFor(row);
  rows_.push_back(std::move(row));
}

void Table::LeaveRoomFor(const Row& row) {
  widths_.resize(std::max(widths_.size(), row.size()));
  for (size_t i = 0; i < row.size(); ++i) {
    widths_[i] = std::max(widths_[i], CountCharacters(row[i].text));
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
      if (i + 1 < row.size()) line.append(widths_[i] - CountCharacters(cell.text) + kGap, ' ');
    }
    out_ << line << '\n';
  }
  out_.flush();
}

}  // namespace nlc::nlctl
