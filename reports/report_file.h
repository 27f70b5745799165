#pragma once

#include <filesystem>
#include <memory>

#include "models/error.h"
#include "reports/report.h"

namespace plumb {

class JsonScanner;

// Where the text starts, past any byte order mark. Throws if that is of UTF-16.
std::size_t utf8_start(std::string_view bytes);

// A file of any size as one piece of text. It stays as it is if the file is replaced.
class MappedFile {
 public:
  // Throws FileError.
  explicit MappedFile(const std::filesystem::path& path);

  [[nodiscard]] std::string_view bytes() const { return {data_.get(), size_}; }

  // Told how much was read, it gives the pages back now and then, so that memory stays bounded.
  void release_behind(std::size_t bytes_read);

 private:
  std::shared_ptr<char> data_;
  std::size_t size_ = 0;
  std::size_t held_ = 0;
};

// Sound JSON of another kind, as opposed to a damaged report.
struct NotAReport : FileError {
  using FileError::FileError;
};

// A report on disk, however it is laid out. Everything throws FileError, with the file's name.
class ReportFile {
 public:
  // Takes the cases one by one.
  class Cursor {
   public:
    explicit Cursor(const ReportFile& file);

    // Null after the last. The case is valid until the next call.
    const StoredCase* next();

    // Hands on the last case, and names its place if that finds it damaged.
    void pass_to(const VisitStored& visit) const;

   private:
    const StoredCase* finish(JsonScanner& scanner);

    const ReportFile* file_;
    MappedFile mapped_;
    std::size_t offset_;
    StoredCase current_;
    Totals seen_;
  };

  explicit ReportFile(std::filesystem::path path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const Report& report() const { return report_; }

  // Valid while this object lives.
  [[nodiscard]] CaseStream cases() const;

 private:
  void read_header(JsonScanner& scanner);
  [[noreturn]] void refuse(std::size_t offset, std::string_view why) const;

  std::filesystem::path path_;
  MappedFile mapped_;
  Report report_;
  std::size_t cases_offset_ = 0;
  bool cases_last_ = false;
};

}  // namespace plumb
