/* From a major version that does not exist yet. With CRASH set, it does not get that far. */

#include <stdlib.h>

#include "plugins/api/plumb_plugin.h"

const plumb_plugin* plumb_get_plugin(void) {
  static const plumb_plugin plugin = {
      .struct_size = sizeof(plumb_plugin), .abi_major = PLUMB_ABI_MAJOR + 1, .name = "FUTURE"};
  if (getenv("CRASH")) abort();
  return &plugin;
}
