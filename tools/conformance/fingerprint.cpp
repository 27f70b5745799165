#include "tools/conformance/fingerprint.h"

#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include <set>

#include "conformance/cases/folder.h"
#include "conformance/cases/random.h"
#include "models/files.h"
#include "models/input_file.h"
#include "models/ir/ir_files.h"
#include "plugins/host/installation.h"
#include "reports/json.h"

namespace plumb {
namespace fs = std::filesystem;
namespace {

using Paths = std::vector<fs::path>;

// What the loader prints of the libraries that this one needs. None of their code runs.
std::string listing_of(const fs::path& library) {
  Dl_info loader{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number.
  dladdr(reinterpret_cast<void*>(getauxval(AT_BASE)), &loader);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> out(std::tmpfile(), std::fclose);
  if (!out) fail("cannot create a temporary file");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(out.get()), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  const fs::path file = fs::absolute(library);
  const std::array<const char*, 4> words{loader.dli_fname, "--list", file.c_str(), nullptr};
  pid_t child = 0;
  if (posix_spawn(&child, words[0], &actions, nullptr, const_cast<char* const*>(words.data()),
                  environ) == 0) {
    waitpid(child, nullptr, 0);
  }
  posix_spawn_file_actions_destroy(&actions);
  return read_file(text("/proc/self/fd/{}", fileno(out.get())));
}

// A plugin is often a thin layer over the runtime that is being rebuilt. The system's libraries and
// the program's own are left out, since they may differ between the machines of one run.
Paths with_dependencies(const fs::path& library) {
  Paths files{library};
  const std::string listing = listing_of(library);
  for (const std::string_view line : split(listing, '\n')) {
    const std::size_t arrow = line.find(" => /");
    if (arrow == std::string_view::npos) continue;
    const fs::path file = line.substr(0, line.rfind(" (0x")).substr(arrow + 4);
    const bool of_system =
        file.native().starts_with("/lib") || file.native().starts_with("/usr/lib");
    if (!of_system && dlopen(file.filename().c_str(), RTLD_LAZY | RTLD_NOLOAD) == nullptr) {
      files.push_back(file);
    }
  }
  return files;
}

Paths files_of_case(const fs::path& folder) {
  Paths files = files_of_model(model_file(folder));
  std::set<fs::path> data{folder / "data.json"};
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename().native().starts_with("test_data_set") && entry.is_directory()) {
      data.insert(fs::directory_iterator(entry), {});
    }
  }
  files.append_range(data);
  return files;
}

class Digests {
 public:
  explicit Digests(const Arguments& arguments) {
    for (const fs::path& output :
         {arguments.report, arguments.junit, arguments.html, arguments.markdown}) {
      if (std::error_code absent; fs::is_regular_file(output, absent)) outputs_.push_back(output);
    }
  }

  void add(const std::string& name, const Paths& files) {
    std::uint64_t& digest = digests_[name];
    for (const fs::path& file : files) {
      std::error_code absent;
      for (const fs::path& output : outputs_) {
        if (fs::equivalent(file, output, absent)) {
          fail("{} is to be read, and would be overwritten", file.string());
        }
      }
      digest = Random(digest ^ digest_of(file)).bits();
    }
  }

  [[nodiscard]] std::map<std::string, std::string> spelled() const {
    std::map<std::string, std::string> all;
    for (const auto& [name, digest] : digests_) all[valid_utf8(name)] = text("{:016x}", digest);
    return all;
  }

 private:
  // Whoever needs a file that cannot be read says so.
  std::uint64_t digest_of(const fs::path& path) try {
    const InputFile file(path);
    std::uint64_t digest = 1;
    for (std::size_t at = 0; at < file.size(); at += buffer_.size()) {
      const std::span part = std::span(buffer_).first(std::min(buffer_.size(), file.size() - at));
      file.read(at, std::as_writable_bytes(part));
      digest = Random(digest ^ std::hash<std::string_view>()({part.data(), part.size()})).bits();
    }
    return digest;
  } catch (const FileError&) {
    return 0;
  }

  Paths outputs_;
  std::map<std::string, std::uint64_t> digests_;
  std::string buffer_ = std::string(1 << 17, '\0');
};

void add_device(const DeviceSettings& device, Digests& digests) {
  std::string names = lower_case(device.name);
  std::ranges::replace(names, ':', ',');
  for (const std::string_view name : split(names, ',')) {
    const std::string plugin = without_instance(std::string(name));
    const fs::path library = device_folder() / (plugin + ".so");
    if (fs::exists(library)) digests.add("the device " + upper_case(plugin), {library});
  }
  for (const fs::path plugin : device.plugins) {
    digests.add("the plugin " + plugin.filename().string(), with_dependencies(plugin));
  }
  for (const fs::path file : device.extensions) {
    digests.add("the extension " + file.filename().string(), with_dependencies(file));
  }
}

}  // namespace

std::map<std::string, std::string> fingerprint(const Arguments& arguments, const CaseList& cases) {
  Digests digests(arguments);
  digests.add("the program", {path_of_this_binary()});
  add_device(arguments.run.device, digests);
  add_device(arguments.run.against, digests);
  if (!arguments.model.file.empty()) {
    digests.add("the model or its weights", files_of_model(arguments.model.file));
  }
  // In NAME=FILE both may hold the sign, and only the model tells which is meant.
  for (std::string_view setting : arguments.model.inputs.files) {
    Paths readings{setting};
    while (setting.contains('='))
      readings.emplace_back(setting = setting.substr(setting.find('=') + 1));
    digests.add("the inputs", readings);
  }
  if (!arguments.selection.cases.empty()) {
    const auto add_case = [&](const CaseRef& ref) {
      digests.add("the cases' files", files_of_case(ref.folder));
      return true;
    };
    Selection whole = arguments.selection;
    whole.shard = {};
    arguments.selection.shard.count > 1 ? CaseList(whole).for_each(add_case)
                                        : cases.for_each(add_case);
  }
  return digests.spelled();
}

}  // namespace plumb
