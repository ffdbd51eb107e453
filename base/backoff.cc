#include "base/backoff.h"

#include <algorithm>

namespace nlc {

Duration Backoff(int failures, Duration first, Duration longest) {
  Duration pause = first;
  for (int i = 1; i < failures && pause < longest; ++i) pause *= 2;
  return std::min(pause, longest);
}

}  // namespace nlc
