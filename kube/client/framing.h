// Cuts the bytes of a list or a watch into objects as they arrive, so that memory holds one object
// at a time however large the response. Bad input gives kDataLoss.

#ifndef NLC_KUBE_CLIENT_FRAMING_H_
#define NLC_KUBE_CLIENT_FRAMING_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace nlc::kube {

// Keeps the unfinished end of a stream until the rest of it comes.
class Reassembler {
 public:
  // Consumes one unit from the front of its argument and returns its size, or 0 to wait for more.
  using Consumer = absl::FunctionRef<absl::StatusOr<size_t>(std::string_view)>;

  absl::Status Feed(std::string_view data, Consumer consume);
  bool empty() const { return pending_.empty(); }

 private:
  std::string pending_;
};

struct WatchEvent {
  enum class Type : uint8_t { kUpdated, kDeleted, kBookmark, kError };

  Type type;
  std::string_view object;  // without its envelope; valid during the callback
};

class WatchReader {
 public:
  absl::Status Feed(std::string_view data,
                    absl::FunctionRef<absl::Status(const WatchEvent&)> on_event);

 private:
  Reassembler stream_;
};

// Reads one page.
class ListReader {
 public:
  using OnItem = absl::FunctionRef<absl::Status(std::string_view)>;

  absl::Status Feed(std::string_view data, OnItem on_item);
  // Fails unless the whole page has been fed.
  absl::Status Finish() const;

  const std::string& version() const { return version_; }
  const std::string& next_page() const { return next_page_; }  // empty on the last

 private:
  absl::StatusOr<size_t> Consume(std::string_view data, OnItem on_item);

  Reassembler stream_;
  bool past_magic_ = false;
  uint64_t left_in_list_ = 0;  // positive while inside the envelope's object
  std::string version_;
  std::string next_page_;
};

}  // namespace nlc::kube

#endif  // NLC_KUBE_CLIENT_FRAMING_H_
