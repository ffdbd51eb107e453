#include "probes/addresses.h"

#include <gtest/gtest.h>

#include <string_view>

namespace nlc::probes {
namespace {

TEST(ConnectableTest, AllowsWhatANodeOrAPodCouldHave) {
  for (const char* text : {"10.0.0.1", "169.253.255.255", "223.255.255.254", "fd00::1"}) {
    EXPECT_TRUE(Connectable(text, /*allow_loopback=*/false)) << text;
  }
}

TEST(ConnectableTest, AllowsLoopbackOnlyIfAsked) {
  for (const char* text : {"127.0.0.1", "127.255.0.9", "::1", "0:0:0:0:0:0:0:1"}) {
    EXPECT_FALSE(Connectable(text, /*allow_loopback=*/false)) << text;
    EXPECT_TRUE(Connectable(text, /*allow_loopback=*/true)) << text;
  }
  EXPECT_FALSE(Connectable("::ffff:127.0.0.1", /*allow_loopback=*/false));
}

TEST(ConnectableTest, RefusesSpecialAddressesAndOtherText) {
  for (const char* text :
       {"0.0.0.0", "0.1.2.3", "169.254.0.1", "224.0.0.1", "255.255.255.255", "::", "fe80::1",
        "febf::1", "ff02::1", "::ffff:169.254.0.1", "::169.254.0.1", "", "localhost",
        "node.example", "10.1", "0x7f.0.0.1", "10.0.0.1 ", "10.0.0.1:80", "fd00::1%eth0"}) {
    EXPECT_FALSE(Connectable(text, /*allow_loopback=*/true)) << text;
  }
  EXPECT_FALSE(Connectable(std::string_view("10.0.0.1\0x", 10), /*allow_loopback=*/true));
}

}  // namespace
}  // namespace nlc::probes
