#include <gmock/gmock.h>

#include <sstream>
#include <string>

#include "cmd/nlctl/node_views.h"
#include "cmd/nlctl/table.h"

namespace nlc::nlctl {
namespace {

TEST(AlignmentTest, PadsWideAndCombiningCharactersByTheirColumns) {
  std::ostringstream out;
  Table table(out, /*colour=*/false);
  for (const char* zone : {"oslo", "\u6771\u4eac", "ko\u0308ln"}) table.Add({{zone}, {"x"}});
  table.Flush();
  EXPECT_EQ(out.str(), "oslo   x\n\u6771\u4eac   x\nko\u0308ln   x\n");
}

TEST(AlignmentTest, WrapsAtColumnsRatherThanBytes) {
  std::string full_line = "four";  // 84 columns, once it has 16 more words
  for (int i = 0; i < 8; ++i) full_line += " \u6771\u4eac ko\u0308ln";
  v1::Node node;
  node.set_explanation(full_line + " x");
  std::ostringstream out;
  Table table(out, /*colour=*/false);
  Explain(node, /*wide=*/false, table);
  table.Flush();
  EXPECT_THAT(out.str(), testing::HasSubstr(full_line + "\n"));
}

}  // namespace
}  // namespace nlc::nlctl
