#include "base/event_loop.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <span>
#include <utility>

namespace nlc {
namespace {

// These calls fail only through a bug or when the kernel is out of memory or descriptors. A loop
// that went on would miss deadlines without reporting it.
int OrDie(int result, const char* call) {
  if (result >= 0) return result;
  std::perror(call);
  std::abort();
}

uint64_t RandomSeed() {
  std::random_device device;
  return (uint64_t{device()} << 32U) | device();
}

}  // namespace

FdWatch::FdWatch(EventLoop& loop, int fd, Events wanted, std::function<void(Events)> on_ready)
    : loop_(loop), fd_(fd), id_(loop.next_watch_id_++), on_ready_(std::move(on_ready)) {
  loop_.watches_[id_] = this;
  Want(wanted);
}

FdWatch::~FdWatch() {
  Want({});
  loop_.watches_.erase(id_);
}

void FdWatch::Want(Events wanted) {
  const Events before = std::exchange(wanted_, wanted);
  if (wanted == before) return;
  if (wanted == Events{}) {
    epoll_ctl(loop_.epoll_.get(), EPOLL_CTL_DEL, fd_, nullptr);
    return;
  }
  epoll_event event{.events = (wanted.read ? EPOLLIN : 0U) | (wanted.write ? EPOLLOUT : 0U),
                    .data = {.u64 = id_}};
  const int operation = before == Events{} ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
  OrDie(epoll_ctl(loop_.epoll_.get(), operation, fd_, &event), "epoll_ctl");
}

EventLoop::EventLoop()
    : Scheduler(RandomSeed()),
      epoll_(OrDie(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")),
      // Unlike epoll's own timeout, this has no slack and counts through a suspend.
      alarm_(OrDie(timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC), "timerfd_create")),
      alarm_watch_(*this, alarm_.get(), {.read = true},
                   [this](FdWatch::Events) { alarm_at_ = kLongAgo; }),
      doorbell_(OrDie(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")),
      doorbell_watch_(*this, doorbell_.get(), {.read = true},
                      [this](FdWatch::Events) { RunPosted(); }) {}

void EventLoop::Run() {
  while (!stopping_.exchange(false)) {
    const bool wait = NextTimer() > Now();
    if (wait) SetAlarm(NextTimer());
    ServeDescriptors(wait);
    FireDueTimers();
  }
}

void EventLoop::Stop() {
  stopping_ = true;
  eventfd_write(doorbell_.get(), 1);
}

void EventLoop::Post(std::function<void()> task) {
  const MutexLock lock(mutex_);
  if (posted_.empty()) eventfd_write(doorbell_.get(), 1);
  posted_.push_back(std::move(task));
}

void EventLoop::OnSignals(std::initializer_list<int> signals, std::function<void(int)> handler) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : signals) sigaddset(&set, number);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  signals_watch_.reset();
  signals_ = UniqueFd(OrDie(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd"));
  signals_watch_.emplace(*this, signals_.get(), FdWatch::Events{.read = true},
                         [this, on_signal = std::move(handler)](FdWatch::Events) {
                           signalfd_siginfo info{};
                           if (read(signals_.get(), &info, sizeof info) > 0) {
                             on_signal(static_cast<int>(info.ssi_signo));
                           }
                         });
}

// Setting the timerfd also clears its expiry count, so it is never read.
void EventLoop::SetAlarm(Instant when) {
  if (std::exchange(alarm_at_, when) == when) return;
  itimerspec setting{};
  if (when != kNever) {
    const Duration time = when.time_since_epoch();
    setting.it_value = {.tv_sec = time / 1s, .tv_nsec = (time % 1s).count()};
  }
  OrDie(timerfd_settime(alarm_.get(), TFD_TIMER_ABSTIME, &setting, nullptr), "timerfd_settime");
}

void EventLoop::ServeDescriptors(bool wait) {
  std::array<epoll_event, 64> events{};
  int count = 0;
  do {  // SIGSTOP and then SIGCONT interrupt the wait
    count = epoll_wait(epoll_.get(), events.data(), events.size(), wait ? -1 : 0);
  } while (count < 0 && errno == EINTR);
  OrDie(count, "epoll_wait");

  for (const epoll_event event : std::span(events).first(static_cast<size_t>(count))) {
    const auto found = watches_.find(uint64_t{event.data.u64});
    if (found == watches_.end() || found->second->wanted_ == FdWatch::Events{}) continue;
    const auto on_ready = found->second->on_ready_;  // a copy: it may destroy its watch
    on_ready({.read = (event.events & (EPOLLIN | EPOLLERR | EPOLLHUP)) != 0,
              .write = (event.events & EPOLLOUT) != 0});
  }
}

void EventLoop::RunPosted() {
  eventfd_t rings = 0;
  eventfd_read(doorbell_.get(), &rings);
  std::vector<std::function<void()>> tasks;
  {
    const MutexLock lock(mutex_);
    tasks.swap(posted_);
  }
  for (const auto& task : tasks) task();
}

}  // namespace nlc
