#pragma once

// The control protocol. A client sends one request at a time, and gets the reply named beside it or a Failure.
// A Failure that is numbered 0 answers no request: it refuses the connection.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ringfeed/options.hpp"
#include "spec/batching.hpp"
#include "spec/claim.hpp"
#include "wire/blob.hpp"
#include "wire/failure.hpp"

namespace ringfeed::wire {

/// Changes with every change to the messages or to the ring's layout.
inline constexpr std::uint16_t protocol_version = 4;

struct Done {};
/// Sent every second while a request takes long, so that a busy daemon can be told from a hung one.
struct Working {};
/// The daemon's last message. `for_good` is true after `ringfeed stop`, and false after a signal.
struct Closing {
  bool for_good = false;
};

/// Welcome. The first request, and the heartbeat during a wait for a batch.
struct Hello {};
struct Welcome {
  std::string daemon;  ///< Differs between daemons, and stays the same when one is restarted.
};

/// A directory as the client sees it. In another container the same path may be another directory.
struct Witness {
  std::string path;
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
};

/// Listed.
struct List {
  Witness root;
};
struct Listed {
  Blob listing;
};

/// What `ringfeed status` and the log call a loader. Nothing else depends on it.
struct Label {
  std::string job;
  std::string name;
  int rank = 0;
  int world_size = 1;
};

/// Prepared. Sets what this connection's loader is, in place of what it was.
struct Prepare {
  Blob dataset;
  std::vector<Witness> witnesses;
  Blob sampler;
  spec::Batching batching;
  int augmentation_rank = 0;  ///< Keeps the augmentations of ranks apart when nothing is dealt.
  OnError on_error = OnError::raise;
  bool cache = true;
  bool stack = true;
  bool whole = false;  ///< Decodes all of each image, so that damage outside the crop is found too.
  Label label;
  Fd crash_log;  ///< See crash_log.hpp.
};
struct Prepared {
  Blob dataset;  ///< The same bytes, in the one copy that all ranks on the node keep.
  std::string fingerprint;
  std::int64_t dataset_size = 0;
  std::int64_t classes = 0;
  std::int64_t steps = 0;
  std::int64_t samples = 0;
};

/// Listed, with the prepared dataset's labels and the names of its classes, where it has them, and no paths.
struct Labels {};

/// Measured. This rank's part of an order of so many indices, or of so many batches for a sampler that makes them.
struct Measure {
  std::int64_t units = 0;
};
struct Measured {
  std::int64_t steps = 0;
  std::int64_t samples = 0;
};

/// A stretch of the order that a Supplied sampler gives. All but the last hold whole steps.
struct Piece {
  Blob list;  ///< An encoded IndexList or BatchList.
  std::int64_t units = 0;
  std::int64_t first_step = 0;
  std::int64_t first_position = 0;
  bool last = true;
  /// Only the clients read it. Where it is set, indices beyond the dataset stand for these keys of a Python sampler,
  /// and the batches hold nothing but indices.
  Blob keys;
};

/// The result of a loader's `number`th merge that changed anything. `table` is a spec::WeightTable.
struct Weights {
  std::int64_t number = 0;
  Blob table;
};

/// What one rank has said about the weights since the last merge.
struct Contribution {
  Blob replacement;  ///< From set_weights.
  std::uint64_t replaced_at = 0;
  Blob reports;  ///< spec::Report records.
};

/// Lent. Asks for a memfd of the size of a weight table, with its pages in place, to fill and seal.
struct Borrow {};
struct Lent {
  Fd memory;  ///< None if the daemon has none ready.
};

/// Merged. A merge that involves no other rank.
struct Merge {
  Weights base;
  Contribution contribution;
};
struct Merged {
  Weights weights;
  std::optional<Failure> refusal;  ///< The contributions were unusable and are dropped. `weights` are the old ones.
};

/// The seed, the piece and the complaint are rank 0's.
struct Met {
  std::uint64_t seed = 0;
  Merged merged;
  Piece piece;
  std::string complaint;
  bool spread = false;
  int ranks_here = 0;  ///< On this node.
};

/// Joined. Makes this connection one rank of a distributed loader: of the one with this `group`, or else, before the
/// first meeting, of the one of this job and name that has not met yet.
struct Join {
  std::string job;
  std::string name;
  int rank = 0;
  int world_size = 1;
  std::uint64_t group = 0;   ///< Random, until a daemon has answered with the number that the ranks share.
  std::uint64_t after = 0;   ///< The group that this rank has last met in for the first time, under this job and name.
  std::int64_t meeting = 0;  ///< The next one. Above 0, the rank comes back from a daemon that has gone.
  Met last;                  ///< The result of the meeting before, for the ranks that have missed it.
};
struct Joined {
  std::uint64_t group = 0;
};

/// Done. A rank's part in the loader's meeting of that number. It may be relayed for a rank on another node.
struct Offer {
  std::int64_t meeting = 0;
  int rank = 0;
  std::vector<spec::Claim> claims;
  std::uint64_t seed = 0;
  Weights base;  ///< Not relayed, since the claims show that all ranks have the same.
  Contribution contribution;
  Piece piece;
  std::string complaint;  ///< Why there is no piece.
};

/// Met, or Waiting after `patience_ms`, which is at most 100.
struct Await {
  std::int64_t meeting = 0;
  int patience_ms = 0;
};
struct Waiting {
  std::vector<int> missing;  ///< Of very many, only the lowest.
  int missing_count = 0;
  bool spread = false;  ///< Whether the job is known to have ranks on other nodes.
  bool relays = false;  ///< Whether this rank is the one to bring in their offers.
};

/// Done once so many ranks have been sent the last meeting's result, or one has left. Else Waiting, after 100 ms.
struct Linger {
  int ranks = 0;
};

/// Done. Gives up on the other ranks, which get `reason` as their error.
struct Leave {
  std::string reason;
};

/// With the prepared loader, this decides every byte of an epoch.
struct EpochKey {
  std::uint64_t seed = 0;
  std::int64_t epoch = 0;
  Blob weights;
  Piece piece;
};

/// What takes the place of a sample that has failed in the trainer.
struct Substitute {
  std::int64_t sample = 0;  ///< Its place in the batch.
  int attempt = 0;          ///< How many substitutes have failed before.
};

/// Started. Fills the ring with this epoch's batches from `step` on, in place of whatever it was filled with.
struct Start {
  EpochKey key;
  std::int64_t step = 0;
  bool prefetch_next_epoch = false;
  std::optional<Substitute> substitute;  ///< Makes the run one batch, of this sample alone.
};
struct Started {
  std::uint64_t run = 0;  ///< Marks the slots that belong to this request.
  std::int64_t ring_id = 0;
  Fd ring;
  std::uint32_t slots = 0;
  std::uint64_t slot_bytes = 0;
};

/// Previewed.
struct Preview {
  EpochKey key;
};
struct Previewed {
  Blob order;  ///< An encoded BatchList.
};

/// What a loader's trainer has spent the last few seconds on.
enum class Bottleneck {
  idle,     ///< It has asked for no batch.
  trainer,  ///< Its own work: batches were ready when it asked.
  loader,   ///< Waiting for batches.
  ranks,    ///< Waiting for the other ranks.
};

struct LoaderStatus {
  std::int64_t id = 0;
  std::int64_t pid = 0;
  std::int64_t uid = 0;
  std::string job;
  std::string name;
  int rank = 0;
  int world_size = 1;
  bool joined = false;  ///< Whether it is a rank of a distributed loader, and has come to meet the others.
  std::string dataset;
  std::int64_t dataset_size = 0;
  std::int64_t epoch = 0;
  std::int64_t batches = 0;  ///< Begun, including those ahead of the trainer.
  std::int64_t ring_id = 0;  ///< 0 until there is a ring.
  std::int64_t ring_slots = 0;
  std::int64_t ring_filled = 0;  ///< Slots that are ready, and not yet taken.
  std::int64_t ring_bytes = 0;
  bool ring_locked = false;
  std::int64_t cache_hits = 0;        ///< Images that were made from cached pixels.
  std::int64_t cache_misses = 0;      ///< Images that had to be decoded, by a loader that uses the cache.
  std::int64_t entry_point_hits = 0;  ///< Those of the misses that had cached entry points.

  // As the trainer tells them, since it connected.
  std::int64_t batches_taken = 0;
  std::int64_t samples = 0;
  std::int64_t skipped = 0;
  double wait_seconds = 0;
  double sync_seconds = 0;

  // Over the last few seconds.
  double samples_per_second = 0;
  double wait_share = 0;
  std::optional<double> cache_hit_share;
  Bottleneck bottleneck = Bottleneck::idle;
};

struct NamedStatus {
  std::string name;
};

/// DaemonStatus.
struct Status {};
struct DaemonStatus {
  std::int64_t pid = 0;
  std::string version;
  int protocol = protocol_version;
  std::string socket;
  int workers = 0;
  std::int64_t ring_bytes = 0;
  std::int64_t ring_budget = 0;
  std::int64_t cache_bytes = 0;
  std::int64_t cache_budget = 0;
  std::vector<NamedStatus> datasets;
  std::vector<LoaderStatus> loaders;
};

/// Closing.
struct Stop {};

using Request = std::variant<Hello, List, Prepare, Labels, Measure, Borrow, Merge, Join, Offer, Await, Linger, Leave,
                             Start, Preview, Status, Stop>;
using Reply = std::variant<Done, Working, Closing, Failure, Welcome, Listed, Prepared, Measured, Lent, Joined, Merged,
                           Waiting, Met, Started, Previewed, DaemonStatus>;

/// A message's body, and the descriptors that it refers to by position.
struct Packet {
  std::string body;
  std::vector<Fd> fds;
};

template <class Message>
Packet pack(const Message& message);
/// Safe on any packet. Throws ArgumentError.
template <class Message>
Message unpack(const Packet& packet);

std::string to_json(const DaemonStatus& status);

}  // namespace ringfeed::wire
