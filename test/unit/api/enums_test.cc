#include "api/answers/enums.h"

#include <gtest/gtest.h>

#include <string>

#include "absl/strings/ascii.h"

namespace nlc::api {
namespace {

// A metric's label is the API's name in lower case, so a value that is out of order shows.
template <typename Value>
std::string LabelOf(size_t index) {
  const auto value = ToApi(static_cast<Value>(index));
  const auto* named = google::protobuf::GetEnumDescriptor<std::remove_const_t<decltype(value)>>()
                          ->FindValueByNumber(value);
  return named != nullptr ? absl::AsciiStrToLower(named->name()) : "";
}

TEST(EnumsTest, TheApiHasTheControllersOrder) {
  for (size_t i = 0; i < model::kStepNames.size(); ++i)
    EXPECT_EQ(LabelOf<model::Step>(i), model::kStepNames.at(i));
  for (size_t i = 1; i < model::kObstacleNames.size(); ++i)
    EXPECT_EQ(LabelOf<model::Obstacle>(i), model::kObstacleNames.at(i));
  for (size_t i = 0; i < model::kFindingNames.size(); ++i) {
    const std::string_view name = model::kFindingNames.at(i);
    EXPECT_EQ(LabelOf<model::Finding>(i), name == "no_address" ? "without_address" : name);
  }
  EXPECT_EQ(ToApi(leases::Source::kLease), v1::HeartbeatStatus::LEASE);
  EXPECT_EQ(ToApi(leases::Source::kStatus), v1::HeartbeatStatus::STATUS);
  EXPECT_EQ(ToApi(model::ZoneState::kPartialDisruption), v1::Zone::PARTIAL_DISRUPTION);
  EXPECT_EQ(ToApi(model::ZoneState::kFullDisruption), v1::Zone::FULL_DISRUPTION);
}

}  // namespace
}  // namespace nlc::api
