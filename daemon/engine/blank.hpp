#pragma once

#include <cstddef>
#include <memory>

#include "engine/pool.hpp"
#include "wire/fd.hpp"

namespace ringfeed::engine {

/// A memfd whose pages idle workers bring in ahead of need. Getting new pages is most of what it costs a client to
/// copy its weights, above all in a virtual machine. Safe on any thread.
class Blank {
 public:
  Blank(Pool& pool, std::size_t bytes);
  Blank(const Blank&) = delete;
  Blank& operator=(const Blank&) = delete;
  ~Blank();

  /// The memfd, for the first to ask once it is ready. Else none.
  wire::Fd take() const;
  bool is_taken() const;

 private:
  class Fill;
  std::shared_ptr<Fill> fill_;
};

}  // namespace ringfeed::engine
