/* Plain C against the public header alone, from a major version that does not exist yet. */

#include "plugins/api/plumb_plugin.h"

const plumb_plugin* plumb_get_plugin(void) {
  static const plumb_plugin plugin = {
      .struct_size = sizeof(plumb_plugin), .abi_major = PLUMB_ABI_MAJOR + 1, .name = "FUTURE"};
  return &plugin;
}
