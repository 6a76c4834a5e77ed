#pragma once

#include <libdeflate.h>

#include <memory>
#include <new>

namespace ringfeed::image {

/// This thread's own. It keeps no state from one stream to the next.
inline libdeflate_decompressor* inflater() {
  thread_local std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> own(
      nullptr, libdeflate_free_decompressor);
  if (!own) own.reset(libdeflate_alloc_decompressor());
  if (!own) throw std::bad_alloc();
  return own.get();
}

}  // namespace ringfeed::image
