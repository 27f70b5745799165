#pragma once

#include <filesystem>

#include "models/error.h"
#include "models/mapped_file.h"
#include "reports/report.h"

namespace plumb {

class JsonScanner;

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
