// Who may do what. An operator may read everything. A node may read and renew only itself.

#ifndef NLC_API_ANSWERS_ACCESS_H_
#define NLC_API_ANSWERS_ACCESS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace nlc::api {

// Of a client's certificate: the common name is the user, and the organizations are its groups.
struct Subject {
  std::string user;
  std::vector<std::string> groups;
};

class Caller {
 public:
  // An operator, as is everyone where the server asks for no certificate.
  Caller() = default;

  // It refuses a subject that has a node's common name or its organization but not both, which must
  // not pass for an operator's.
  static absl::StatusOr<Caller> Of(const Subject& subject);

  // Empty for an operator.
  const std::string& node() const { return node_; }
  bool is_operator() const { return node_.empty(); }

  absl::Status MayList() const;
  absl::Status MayRead(std::string_view node) const;
  absl::Status MayRenew(std::string_view node) const;

 private:
  std::string node_;
};

}  // namespace nlc::api

#endif  // NLC_API_ANSWERS_ACCESS_H_
