#include <algorithm>
#include <cstring>

#include "plugins/cpu/blocks.h"
#include "plugins/cpu/domains.h"
#include "plugins/cpu/memory.h"
#include "plugins/cpu/recording.h"
#include "plugins/cpu/threads.h"
#include "plugins/cpu/transfers.h"

namespace plumb::cpu {
namespace {

// Some adjacent columns of one matrix of an accumulation. Sizes are in bytes.
struct Strip {
  const sdk::Accumulation& task;
  std::int64_t element;
  std::int64_t width;
  const std::byte* x;
  std::byte* y;

  [[nodiscard]] std::int64_t pitch() const { return task.inner * element; }

  // result = a op b
  void combine(std::int64_t bytes, const void* a, const void* b, void* result) const {
    apply(task.operation, task.x.type, bytes / element, {a, b, b}, result);
  }

  // Short rows are taken several at a time, and folded in halves at the end.
  void reduce() const {
    std::int64_t rows = width == pitch() ? std::min(block_bytes / 4 / width + 1, task.length) : 1;
    Block block;
    std::byte* totals = block.bytes.data();
    std::memcpy(totals, x, rows * width);
    for (std::int64_t row = rows; row < task.length; row += rows)
      combine(std::min(rows, task.length - row) * width, totals, x + row * pitch(), totals);
    for (; rows > 1; rows -= rows / 2)
      combine(rows / 2 * width, totals, totals + (rows - rows / 2) * width, totals);
    std::memcpy(y, totals, width);
  }

  void scan() const {
    std::memcpy(y, x, width);
    for (std::int64_t row = 1; row < task.length; ++row)
      combine(width, y + (row - 1) * pitch(), x + row * pitch(), y + row * pitch());
  }
};

// Rows too short for vector instructions are combined side by side, a column at a time.
void reduce_short_rows(const sdk::Accumulation& task) {
  const std::int64_t width = width_of(task.x.type);
  const Places all{data(task.x), width, task.x.size(), task.length};
  std::byte* out = data(task.y);
  share_out(task.outer, 2 * task.x.size(), [&](std::int64_t first, std::int64_t end) {
    constexpr std::int64_t most_rows = 256;
    Block block;
    const void* column = block.bytes.data();
    for (; first < end; first += most_rows) {
      const std::int64_t rows = std::min(most_rows, end - first);
      std::byte* totals = out + first * width;
      Places places = all;
      for (std::int64_t i = 0; i < task.length; ++i) {
        places.first = first * task.length + i;
        load(places, {1, rows}, i == 0 ? totals : block.bytes.data());
        if (i > 0) apply(task.operation, task.x.type, rows, {totals, column, column}, totals);
      }
    }
  });
}

void accumulate_strips(const sdk::Accumulation& task) {
  constexpr std::int64_t widest = block_bytes / 2;
  const std::int64_t element = width_of(task.x.type);
  const std::int64_t pitch = task.inner * element;
  const std::int64_t strips = (pitch + widest - 1) / widest;
  const std::int64_t results = task.running ? task.length : 1;
  const std::byte* in = data(task.x);
  std::byte* out = data(task.y);
  share_out(task.outer * strips, task.x.size(), [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t i = first; i < end; ++i) {
      const std::int64_t column = i % strips * widest;
      const std::int64_t start = i / strips * pitch;
      const Strip strip{task, element, std::min(widest, pitch - column),
                        in + start * task.length + column, out + start * results + column};
      if (task.inner == 1) {
        accumulate_row(task.operation, task.x.type, task.running, task.length, strip.x, strip.y);
      } else {
        task.running ? strip.scan() : strip.reduce();
      }
    }
  });
}

void combine_each(const sdk::Combination& task) {
  const auto* positions = data<std::uint64_t>(task.positions);
  const auto size = static_cast<std::uint64_t>(task.y.size());
  const auto run = [&]<class T>(T* y, auto combine) {
    const T* updates = data<T>(task.updates);
    for (std::int64_t i = 0, count = task.updates.size(); i < count; ++i) {
      if (positions[i] < size) y[positions[i]] = combine(y[positions[i]], updates[i]);
    }
  };
  visit_domain(task.y.type, [&]<class T>(T) {
    visit_accumulation<T>(task.operation, [&](auto combine) { run(data<T>(task.y), combine); });
  });
}

}  // namespace

void accumulate(const sdk::Accumulation& task) {
  const bool is_short = !task.running && task.inner == 1 && task.length < shortest_vector_row &&
                        task.outer >= task.length;
  launch(is_short ? reduce_short_rows : accumulate_strips, task);
}

void combine_at(const sdk::Combination& task) {
  const ElementType domain = sdk::domain_of(task.y.type);
  const Value y = as_type(task.y, domain);
  launch(combine_each,
         sdk::Combination{task.operation, task.positions, as_type(task.updates, domain), y});
  if (task.y.type != domain) convert(y, task.y);
}

}  // namespace plumb::cpu
