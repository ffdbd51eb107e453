#ifndef NLC_BASE_OVERLOADED_H_
#define NLC_BASE_OVERLOADED_H_

namespace nlc {

// Joins lambdas into one visitor for std::visit.
template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

}  // namespace nlc

#endif  // NLC_BASE_OVERLOADED_H_
