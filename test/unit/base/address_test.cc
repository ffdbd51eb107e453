#include "base/address.h"

#include <gtest/gtest.h>

namespace nlc {
namespace {

TEST(AddressTest, SplitsAHostFromItsPort) {
  EXPECT_EQ(SplitAddress("[::1]:65535").value().host, "[::1]");
  EXPECT_EQ(SplitAddress(":80").value().port, 80);
  for (const char* bad : {"", "host", "host:", "host:65536", "host:-1", "host:80x", "::1:80"}) {
    EXPECT_FALSE(SplitAddress(bad).ok()) << bad;
  }
}

TEST(AddressTest, KnowsLoopbackFromWhatOnlyLooksLikeIt) {
  for (const char* host : {"localhost", "127.0.0.1", "127.9.9.9", "::1", "[0::1]"}) {
    EXPECT_TRUE(IsLoopback(host)) << host;
  }
  for (const char* host : {"", "[::]", "0.0.0.0", "127.example.com", "[7f00::1]", "localhost.a"}) {
    EXPECT_FALSE(IsLoopback(host)) << host;
  }
}

}  // namespace
}  // namespace nlc
