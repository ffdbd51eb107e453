#ifndef NLC_BASE_UNIQUE_FD_H_
#define NLC_BASE_UNIQUE_FD_H_

#include <unistd.h>

#include <utility>

namespace nlc {

// Owns a file descriptor, or nothing if it is negative.
class UniqueFd {
 public:
  UniqueFd() = default;
  explicit UniqueFd(int fd) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  UniqueFd& operator=(UniqueFd other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~UniqueFd() {
    if (valid()) close(fd_);
  }

  int get() const { return fd_; }
  int Release() { return std::exchange(fd_, -1); }
  bool valid() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

}  // namespace nlc

#endif  // NLC_BASE_UNIQUE_FD_H_
