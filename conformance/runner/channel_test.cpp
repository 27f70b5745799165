#include "conformance/runner/channel.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

namespace plumb {
namespace {

TEST(SharedMemory, GrowsAfterADeviceHasSplitItsMapping) {
  const std::size_t page = getpagesize();
  SharedMemory memory{Descriptor(memfd_create("test", MFD_CLOEXEC))};
  memory.reserve(4 * page);
  memory.data()[page] = std::byte{7};
  ASSERT_EQ(madvise(memory.data() + page, page, MADV_DONTFORK), 0);
  memory.reserve(16 * page);
  EXPECT_EQ(memory.data()[page], std::byte{7});
}

}  // namespace
}  // namespace plumb
