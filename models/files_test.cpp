#include "models/files.h"

#include "models/testing.h"

namespace plumb {
namespace {

namespace fs = std::filesystem;

TEST(Files, WritingLeavesNothingElseBehind) {
  const ScratchFolder folder;
  expect_writable(folder / "new/file");
  write_file(folder / "new/file", "old");
  write_file(folder / "new/file", "new");
  EXPECT_EQ(read_file(folder / "new/file"), "new");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "new"), {}), 1);
}

TEST(Files, WritingFollowsALink) {
  const ScratchFolder folder;
  write_file(folder / "target", "old");
  fs::create_symlink("target", folder / "link");
  write_file(folder / "link", "new");
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(read_file(folder / "target"), "new");
}

TEST(Files, ErrorsNameTheFileAndTheCause) {
  const ScratchFolder folder;
  EXPECT_THAT([&] { read_file(folder / "absent"); }, fails_with<FileError>("absent: No such file"));
  EXPECT_THAT([&] { expect_writable(folder.path); }, fails_with<FileError>("Is a directory"));
  EXPECT_THAT([] { write_file("/dev/full", "x"); }, fails_with<FileError>("No space left"));
}

}  // namespace
}  // namespace plumb
