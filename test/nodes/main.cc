#include <gtest/gtest.h>

#include "test/nodes/sandbox.h"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (GTEST_FLAG_GET(list_tests)) return RUN_ALL_TESTS();
  return nlc::nodes::RunInSandbox([] { return RUN_ALL_TESTS(); });
}
