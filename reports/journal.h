#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <thread>

#include "reports/report_file.h"

namespace plumb {

// The results of a run as they come, in a file beside its report, so that no way of stopping the
// run loses them. Everything throws FileError if the disk fails.
class Journal {
 public:
  // With `resume` it takes over what an earlier run has left: its journal, or else its report.
  // Throws if that run differs from the one that `report` describes, or is still going.
  Journal(const std::filesystem::path& report_path, Report report, bool resume);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;

  [[nodiscard]] std::size_t resumed() const { return resumed_.size(); }

  // An earlier run's result at this position, or null. Throws if it is of another case. Positions
  // must ascend. It may run beside add().
  const StoredCase* earlier(std::int64_t position, const std::string& id);

  // One call at a time. A result takes the place of an earlier one of the same position.
  void add(const CaseResult& result, double seconds);

  // Gives the report its times, and returns the cases by position. Valid while this object lives.
  CaseStream finish(Report& report);

  // Once the report has taken its place.
  void remove();

 private:
  struct Entry {
    std::int64_t position;
    std::size_t offset;  // Of the case's JSON.

    auto operator<=>(const Entry&) const = default;
  };

  static void keep_latest(std::deque<Entry>& entries);

  void expect_same_run(const Report& found, const std::filesystem::path& source) const;
  void start(const Report& header);
  void take_over_journal();
  void take_over_report(const std::filesystem::path& path);
  void take_over_line(std::string_view line, std::size_t offset);
  void append(std::string_view bytes);
  void check(bool done) const;
  [[nodiscard]] MappedFile map() const;
  [[nodiscard]] double elapsed() const;

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::size_t size_ = 0;
  Report header_;  // Its times grow with the run.
  std::chrono::steady_clock::time_point opened_ = std::chrono::steady_clock::now();

  // Sixteen bytes a case, and no copy as they grow.
  std::deque<Entry> added_;
  std::deque<Entry> resumed_;
  std::size_t next_resumed_ = 0;
  std::optional<MappedFile> resumed_text_;
  StoredCase scratch_;

  std::atomic<int> sync_error_ = 0;
  std::jthread syncer_;
};

}  // namespace plumb
