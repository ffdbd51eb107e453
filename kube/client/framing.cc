#include "kube/client/framing.h"

#include <optional>

#include "base/status.h"
#include "kube/client/decode.h"
#include "kube/client/request.h"
#include "kube/client/wire_reader.h"
#include "kubewire/wire.pb.h"

namespace nlc::kube {
namespace {

absl::Status CheckSize(uint64_t size) {
  if (size <= kMaxObjectBytes) return absl::OkStatus();
  return absl::DataLossError(
      fmt::format("an object of {} bytes is over the limit of {}", size, kMaxObjectBytes));
}

absl::StatusOr<WatchEvent> DecodeEvent(std::string_view frame) {
  using enum WatchEvent::Type;
  const std::string_view type = BytesOfField(frame, wire::WatchEvent::kTypeFieldNumber);
  NLC_ASSIGN_OR_RETURN(
      const std::string_view object,
      Unwrap(BytesOfField(BytesOfField(frame, wire::WatchEvent::kObjectFieldNumber),
                          wire::WatchEvent::Wrapper::kEnvelopedFieldNumber)));
  if (type == "MODIFIED" || type == "ADDED") return WatchEvent{kUpdated, object};
  if (type == "DELETED") return WatchEvent{kDeleted, object};
  if (type == "BOOKMARK") return WatchEvent{kBookmark, object};
  if (type == "ERROR") return WatchEvent{kError, object};
  return absl::DataLossError(fmt::format("a watch event has the unknown type {}", Quoted(type)));
}

struct FieldHeader {
  uint64_t tag;
  uint64_t length;
  size_t size;

  int number() const { return static_cast<int>(tag >> 3U); }
  bool has_length() const { return (tag & 7U) == 2; }
};

// Nothing until both varints have arrived.
std::optional<FieldHeader> ReadFieldHeader(std::string_view data) {
  const char* at = data.data();
  const char* const end = at + data.size();
  try {
    const uint64_t tag = protozero::decode_varint(&at, end);
    const uint64_t length = protozero::decode_varint(&at, end);
    return FieldHeader{tag, length, static_cast<size_t>(at - data.data())};
  } catch (const protozero::end_of_buffer_exception&) {
    return std::nullopt;
  }
}

}  // namespace

absl::Status Reassembler::Feed(std::string_view data, Consumer consume) {
  const bool buffered = !pending_.empty();
  if (buffered) data = pending_.append(data);
  const size_t available = data.size();
  while (!data.empty()) {
    NLC_ASSIGN_OR_RETURN(const size_t used,
                         CatchMalformed("stream", [&] { return consume(data); }));
    if (used == 0) break;
    data.remove_prefix(used);
  }
  // A new string, so that one huge object does not pin its buffer for the life of the stream.
  if (!buffered || data.size() < available) std::string(data).swap(pending_);
  return absl::OkStatus();
}

absl::Status WatchReader::Feed(std::string_view data,
                               absl::FunctionRef<absl::Status(const WatchEvent&)> on_event) {
  return stream_.Feed(data, [&](std::string_view bytes) -> absl::StatusOr<size_t> {
    constexpr size_t kPrefix = 4;
    if (bytes.size() < kPrefix) return 0;
    size_t length = 0;
    for (const char byte : bytes.substr(0, kPrefix)) {
      length = (length << 8U) | static_cast<unsigned char>(byte);
    }
    NLC_RETURN_IF_ERROR(CheckSize(length));
    if (bytes.size() < kPrefix + length) return 0;
    NLC_ASSIGN_OR_RETURN(const WatchEvent event, DecodeEvent(bytes.substr(kPrefix, length)));
    NLC_RETURN_IF_ERROR(on_event(event));
    return kPrefix + length;
  });
}

absl::Status ListReader::Feed(std::string_view data, OnItem on_item) {
  return stream_.Feed(data, [&](std::string_view bytes) { return Consume(bytes, on_item); });
}

absl::StatusOr<size_t> ListReader::Consume(std::string_view data, OnItem on_item) {
  if (!past_magic_) {
    if (data.size() < kEnvelopeMagic.size()) return 0;
    past_magic_ = data.starts_with(kEnvelopeMagic);
    if (past_magic_) return kEnvelopeMagic.size();
    return absl::DataLossError("a list lacks the Kubernetes protobuf prefix");
  }
  const std::optional<FieldHeader> header = ReadFieldHeader(data);
  if (!header) return 0;
  if (!header->has_length()) return absl::DataLossError("a list has a field of an unknown shape");

  const bool in_list = left_in_list_ > 0;
  if (!in_list && header->number() == wire::Envelope::kObjectFieldNumber) {
    left_in_list_ = header->length;
    return header->size;
  }
  NLC_RETURN_IF_ERROR(CheckSize(header->length));
  const size_t size = header->size + header->length;
  if (data.size() < size) return 0;
  if (!in_list) return size;

  if (size > left_in_list_) return absl::DataLossError("an item runs past the end of its list");
  left_in_list_ -= size;
  const std::string_view value = data.substr(header->size, header->length);
  if (header->number() == wire::List::kItemsFieldNumber) {
    NLC_RETURN_IF_ERROR(on_item(value));
  } else if (header->number() == wire::List::kMetaFieldNumber) {
    version_ = BytesOfField(value, wire::List::Meta::kVersionFieldNumber);
    next_page_ = BytesOfField(value, wire::List::Meta::kNextPageFieldNumber);
  }
  return size;
}

absl::Status ListReader::Finish() const {
  if (left_in_list_ > 0 || !stream_.empty()) return absl::DataLossError("a list was cut short");
  if (version_.empty()) return absl::DataLossError("a list lacks its version");
  return absl::OkStatus();
}

}  // namespace nlc::kube
