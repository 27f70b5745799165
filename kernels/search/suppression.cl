// NonMaxSuppression. A work-group takes one class of one item, and goes through its boxes from the
// best down, one for each work-item at a time.

#pragma OPENCL FP_CONTRACT OFF

// Both keep a NaN, so that a box with one covers nothing.
float2 least(float2 a, float2 b) { return select(b, a, a < b || isnan(a)); }
float2 greatest(float2 a, float2 b) { return select(b, a, a > b || isnan(a)); }

// The low corner, then the high one.
float4 corners(global const float* boxes, int index, bool centred) {
  const float4 box = vload4(index, boxes);
  return centred ? (float4)(box.lo - box.hi / 2, box.lo + box.hi / 2)
                 : (float4)(least(box.lo, box.hi), greatest(box.lo, box.hi));
}

float area(float2 sides) { return sides.x * sides.y; }

float overlap(float4 a, float4 b) {
  const float common = area(greatest(least(a.hi, b.hi) - greatest(a.lo, b.lo), 0));
  return common / (area(a.hi - a.lo) + area(b.hi - b.lo) - common);
}

// Fills each class's row of `taken` with the boxes that stay, and then with -1.
KERNEL suppression(int classes, int count, int most, int centred, global const float* boxes,
                   global const float* scores, global const long* order,
                   global const float* overlap_threshold, global const float* score_threshold,
                   global int* taken) {
  local float4 candidates[GROUP_SIZE];
  local int best;  // The first work-item whose box is left.

  const int id = get_local_id(0);
  const int line = get_group_id(0);
  const float most_overlap = overlap_threshold ? *overlap_threshold : 0;
  global const float* own_boxes = boxes + line / classes * count * 4;
  global int* row = taken + line * most;
  int found = 0;
  int first = 0;
  int index = 0;
  bool left = false;
  bool loads = true;
  // Each turn takes a box, or finds none left and moves on to the next ones.
  do {
    if (loads && first + id < count) {
      index = order[line * count + first + id];
      const float4 box = candidates[id] = corners(own_boxes, index, centred);
      left = !score_threshold || scores[line * count + index] > *score_threshold;
      for (int i = 0; left && i < found; ++i) {
        left = !(overlap(corners(own_boxes, row[i], centred), box) > most_overlap);
      }
    }
    if (id == 0) best = GROUP_SIZE;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (left) atomic_min(&best, id);
    barrier(CLK_LOCAL_MEM_FENCE);
    const int winner = best;
    if (id == winner) row[found] = index;
    left = left && id != winner && !(overlap(candidates[winner], candidates[id]) > most_overlap);
    loads = winner == GROUP_SIZE;
    first += loads ? GROUP_SIZE : 0;
    found += loads ? 0 : 1;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  } while (first < count && found < most);
  for (int i = found + id; i < most; i += GROUP_SIZE) row[i] = -1;
}
