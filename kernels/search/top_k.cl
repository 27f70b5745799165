// A stable merge sort of each line, on keys that put the wanted elements first.

// Unsigned keys order as the numbers do. Both zeros share a key, and NaN is the largest.
ulong key_of(int type, global const void* x, int i) {
  if (type == F64) {
    const long bits = load_integer(type, x, i);
    const long size = bits & LONG_MAX;
    return size > 0x7ff0000000000000 ? ULONG_MAX : (bits < 0 ? -size : size) ^ LONG_MIN;
  }
  if (!is_real(type)) return load_integer(type, x, i) ^ (type == U64 ? 0 : LONG_MIN);
  const float real = load_real(type, x, i);
  if (isnan(real)) return ULONG_MAX;
  const uint bits = real == 0 ? 0 : as_uint(real);
  return bits >> 31 ? ~bits : bits | 0x80000000u;
}

// Where an element of a line lies in a tensor whose lines have their elements `step` apart.
int position_on(int line, int index, int length, int step) {
  return (line / step * length + index) * step + line % step;
}

// Each entry is a key and the index that it came from.
KERNEL top_k_keys(int count, int length, int step, int type, int largest, global const void* x,
                  global ulong2* entries) {
  const int i = get_global_id(0);
  if (i >= count) return;
  const ulong key = key_of(type, x, position_on(i / length, i % length, length, step));
  entries[i] = (ulong2)(largest ? ~key : key, i % length);
}

// How many of a sorted run's entries come before the key. Those of an earlier run win a tie.
int preceding(global const ulong2* run, int length, ulong key, bool earlier) {
  int low = 0;
  int high = length;
  while (low < high) {
    const int middle = (low + high) / 2;
    const ulong other = run[middle].x;
    if (other < key || (other == key && earlier)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// Merges sorted runs, WAYS at a time. An entry's new place is its place in its own run, plus the
// number of entries that precede it in the others. Only the first `taken` of a run are kept.
KERNEL top_k_merge(int count, int length, int run, int taken, global const ulong2* from,
                   global ulong2* to) {
  const int i = get_global_id(0);
  const int index = i % length;
  int place = index % run;
  if (i >= count || place >= taken) return;
  const int line = i - index;
  const int own = index / run;
  const int first = own / WAYS * WAYS;
  const int end = min(first + WAYS, (length - 1) / run + 1);
  const ulong2 entry = from[i];
  for (int other = first; other < end; ++other) {
    if (other == own) continue;
    const int kept = min(min(run, taken), length - other * run);
    place += preceding(from + (line + other * run), kept, entry.x, other < own);
  }
  if (place < taken) to[line + first * run + place] = entry;
}

KERNEL top_k_gather(int count, int length, int step, int taken, int width,
                    global const ulong2* entries, global const uchar* x, global uchar* values,
                    global long* indices) {
  const int i = get_global_id(0);
  if (i >= count) return;
  const int line = i / taken;
  const int index = entries[line * length + i % taken].y;
  const long from = position_on(line, index, length, step);
  const long to = position_on(line, i % taken, taken, step);
  for (int byte = 0; byte < width; ++byte) values[to * width + byte] = x[from * width + byte];
  indices[to] = index;
}
