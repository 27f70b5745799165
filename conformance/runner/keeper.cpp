#include "conformance/runner/keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <thread>

#include "conformance/runner/channel.h"
#include "conformance/runner/protocol.h"
#include "models/error.h"

namespace plumb {
namespace {

constexpr std::size_t output_limit = std::size_t{16} << 20;

// Reads on past the limit, or the device would block.
void relay(int output) {
  std::array<char, 65536> block;
  std::size_t total = 0;
  for (ssize_t size = 0; (size = read(output, block.data(), block.size())) > 0;) {
    if (total >= output_limit) continue;
    std::fwrite(block.data(), 1, size, stderr);
    total += size;
    if (total < output_limit) continue;
    const std::string notice = text(
        "\nconformance: the device has printed {} MiB; the rest is dropped\n", output_limit >> 20);
    std::fputs(notice.c_str(), stderr);
  }
}

void kill_children() {
  const std::string mine = text("PPid:\t{}", getpid());
  std::error_code no_proc;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", no_proc)) {
    const auto process =
        static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
    if (process <= 0) continue;
    std::ifstream status(entry.path() / "status");
    for (std::string line; std::getline(status, line);) {
      if (line == mine) kill(process, SIGKILL);
    }
  }
}

// The children of each one that dies become ours, even those in a session of their own.
void kill_descendants() {
  for (pid_t ended = 0; (ended = waitpid(-1, nullptr, WNOHANG)) >= 0;) {
    if (ended != 0) continue;
    kill_children();
    waitpid(-1, nullptr, 0);
  }
}

int await_worker(pid_t worker, const sigset_t& signals) {
  const Descriptor arrivals(signalfd(-1, &signals, 0));
  std::array<pollfd, 2> events{{{arrivals.get(), POLLIN}, {worker_socket, 0}}};
  int status = 0;
  while (true) {
    if (poll(events.data(), events.size(), -1) <= 0) continue;
    signalfd_siginfo arrival{};
    if (events[1].revents != 0 || read(arrivals.get(), &arrival, sizeof(arrival)) < 0) break;
    if (arrival.ssi_signo == SIGTERM) break;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == worker) return status;
    }
  }
  // One that is dying already keeps its own status.
  kill(worker, SIGKILL);
  waitpid(worker, &status, 0);
  return status;
}

[[noreturn]] void end_with(int status) {
  if (WIFSIGNALED(status)) {
    prctl(PR_SET_DUMPABLE, 0);  // The worker's core is the one to keep.
    std::signal(WTERMSIG(status), SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    std::raise(WTERMSIG(status));
  }
  _exit(WEXITSTATUS(status));
}

}  // namespace

void fork_from_keeper() {
  std::array output{-1, -1};
  if (pipe2(output.data(), O_CLOEXEC) != 0) fail("cannot set up a worker: no pipe");
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGCHLD, SIGTERM}) sigaddset(&signals, number);
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  prctl(PR_SET_CHILD_SUBREAPER, 1);

  const pid_t worker = fork();
  if (worker < 0) fail("cannot set up a worker: no process");
  if (worker == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_UNBLOCK, &signals, nullptr);
    // What a device prints must not mix with the harness's own output.
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(output[1], stream);
    for (const int end : output) close(end);
    return;
  }
  close(output[1]);
  std::signal(SIGPIPE, SIG_IGN);
  std::thread printer(relay, output[0]);
  const int status = await_worker(worker, signals);
  kill_descendants();
  printer.join();
  end_with(status);
}

}  // namespace plumb
