#ifndef NLC_CMD_NLCTL_TABLE_H_
#define NLC_CMD_NLCTL_TABLE_H_

#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

namespace nlc::nlctl {

enum class Colour : uint8_t { kNone = 0, kRed = 31, kGreen = 32, kYellow = 33 };

struct Cell {
  std::string text;
  Colour colour = Colour::kNone;
};
using Row = std::vector<Cell>;

// The terminal columns that a Table gives the text: two for a CJK character, none for an accent
// that combines.
size_t DisplayWidth(std::string_view text);

// The text, without its middle if it has more than so many characters.
std::string Shortened(std::string_view text, size_t most = 72);

// Aligned columns. All text on standard output passes through here or is JSON, so this is where it
// is made safe for a terminal.
class Table {
 public:
  Table(std::ostream& out, bool colour) : out_(out), colour_(colour) {}

  void Add(Row row);
  void LeaveRoomFor(const Row& row);

  // Prints the rows added since the last time. Columns never shrink, so a watch stays aligned.
  void Flush();
  // Flushes. What follows has columns of its own.
  void EndColumns();
  // The same, with an empty line between.
  void BeginSection();

 private:
  std::ostream& out_;
  bool colour_;
  std::vector<Row> rows_;
  std::vector<size_t> widths_;
};

}  // namespace nlc::nlctl

#endif  // NLC_CMD_NLCTL_TABLE_H_
